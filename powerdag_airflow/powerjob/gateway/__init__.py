"""Runs jobs on unchanged PowerJob Java workers, with no PowerJob server. See docs/java-workers.md.

Airflow's side is `remote`. The gateway's side is `serving` (its life), `server` (the routes), `dispatcher` (all jobs)
and `active_job` (one). They use `cluster` (which workers there are), `calls` (requests to workers) and `store` (what
survives a restart).
"""
