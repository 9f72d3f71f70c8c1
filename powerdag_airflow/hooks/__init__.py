"""Airflow hooks."""

from powerdag_airflow.hooks.powerjob import PowerJobHook

__all__ = ["PowerJobHook"]
