"""Runs a whole workflow in this process, each node as soon as its own predecessors have finished."""

from powerdag_airflow.core.engine.events import Event, Listener
from powerdag_airflow.core.engine.execution import Execution, Interrupted, run, run_async

__all__ = ["Event", "Execution", "Interrupted", "Listener", "run", "run_async"]
