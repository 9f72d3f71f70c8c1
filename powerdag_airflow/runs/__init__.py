"""What a run keeps in Airflow, and how a report is put together from it. docs/how-it-works.md explains the design."""
