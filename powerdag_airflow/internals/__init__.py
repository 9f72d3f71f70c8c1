"""All that uses more of Airflow than its public interface. Read it through before the cap on Airflow is raised."""
