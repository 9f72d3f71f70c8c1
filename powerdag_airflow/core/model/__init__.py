"""Workflows and jobs: reading them from files, as immutable values."""

from powerdag_airflow.core.model.common import LifeCycle
from powerdag_airflow.core.model.fields import (
    DispatchStrategy,
    ExecuteType,
    NodeType,
    ProcessorType,
    Switch,
    TimeExpressionType,
    compact,
)
from powerdag_airflow.core.model.job import Job
from powerdag_airflow.core.model.workflow import DeclaredGraph, Defaults, Edge, ForEach, Node, Workflow

__all__ = [
    "DeclaredGraph",
    "Defaults",
    "DispatchStrategy",
    "Edge",
    "ExecuteType",
    "ForEach",
    "Job",
    "LifeCycle",
    "Node",
    "NodeType",
    "ProcessorType",
    "Switch",
    "TimeExpressionType",
    "Workflow",
    "compact",
]
