"""A run on Airflow: what is stored of it, and all that is done to it. docs/how-it-works.md is the guide.

The API server, the scheduler and the commands work on a `StoredRun`. A task reaches it through `messages`.
"""
