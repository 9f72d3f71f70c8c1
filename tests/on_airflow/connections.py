from contextlib import contextmanager


@contextmanager
def connection(airflow, conn_id, conn_type, **fields):
    """In Airflow's database, where tasks, triggers, callbacks and commands must all find it."""
    airflow.api("POST", "/api/v2/connections", json={"connection_id": conn_id, "conn_type": conn_type, **fields})
    try:
        yield
    finally:
        airflow.api("DELETE", f"/api/v2/connections/{conn_id}")
