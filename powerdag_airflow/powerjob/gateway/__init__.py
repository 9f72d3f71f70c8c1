"""Runs jobs on unchanged PowerJob Java workers, with no PowerJob server. See docs/java-workers.md.

Airflow's side is `remote`. The gateway's side is `server` (the routes), which calls `dispatcher` (a job's life), which
uses `cluster` (which workers there are), `store` (what survives a restart) and `calls` (requests to workers).
"""
