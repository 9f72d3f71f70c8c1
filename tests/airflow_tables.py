"""Airflow's own tables, in memory."""

from contextlib import contextmanager

import pytest
from airflow.models import import_all_models
from airflow.models.dag import DagModel
from sqlalchemy import create_engine
from sqlalchemy.orm import Session

from powerdag_airflow.internals import missing_files, permissions, slots


@pytest.fixture
def session(monkeypatch):
    import_all_models()
    engine = create_engine("sqlite://")
    DagModel.metadata.create_all(engine)
    with Session(engine) as session:
        lend = contextmanager(lambda scoped: (yield session))
        monkeypatch.setattr(slots, "create_session", lend)
        monkeypatch.setattr(missing_files, "create_session", lend)
        monkeypatch.setattr(permissions, "create_session", lend)
        monkeypatch.setattr("airflow.utils.session.create_session", lend)
        yield session
    engine.dispose()
