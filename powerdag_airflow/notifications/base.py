"""What our notifiers share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast

import httpx
from airflow.sdk import BaseNotifier, conf

from powerdag_airflow.core.errors import PowerDagError
from powerdag_airflow.core.report import Status
from powerdag_airflow.runs.alarm import Alarm

if TYPE_CHECKING:
    from airflow.sdk import Context

TIMEOUT_SECONDS = 30.0

_STATUSES = {"success": Status.SUCCEED, "failed": Status.FAILED}


class NotSent(PowerDagError):
    """A channel did not take an alarm. The message holds no address, since one may hold a token."""


class MaybeSent(NotSent):
    """Another try could deliver the alarm twice."""


class AlarmNotifier(BaseNotifier):
    """Sends the context's `alarm`; as the callback of a hand-written DAG, one made from the context.

    It has no templated fields, so nothing in a name or a result is ever rendered.
    """

    def notify(self, context: Context) -> None:
        self.send(cast("dict[str, Any]", context).get("alarm") or bare_alarm(context))

    def send(self, alarm: Alarm) -> None:
        raise NotImplementedError


def bare_alarm(context: Context) -> Alarm:
    """All that a callback's context says of its run. Airflow leaves the run out if its last task is gone."""
    dag, run = context["dag"], context.get("dag_run")
    reason = context.get("reason")
    ended = (
        _STATUSES.get(run.state, Status.RUNNING) if run else Status.SUCCEED if reason == "success" else Status.FAILED
    )
    return Alarm(
        status=Status.FAILED if context.get("exception") else ended,
        dag_id=dag.dag_id,
        run_id=context["run_id"],
        workflow_name=dag.dag_display_name,
        start=run.start_date.timestamp() if run and run.start_date else None,
        end=run.end_date.timestamp() if run and run.end_date else None,
        base_url=base_url(),
    )


def base_url() -> str:
    return conf.get("api", "base_url", fallback=None) or ""


def post(url: httpx.URL, body: dict[str, Any], **options: Any) -> httpx.Response:
    try:
        response = httpx.post(url, json=body, timeout=TIMEOUT_SECONDS, **options)
    except httpx.ReadTimeout:
        raise MaybeSent(f"{url.host} took the alarm and gave no answer") from None
    except httpx.HTTPError as error:
        raise NotSent(f"no answer from {url.host} ({type(error).__name__})") from None
    if not response.is_success:
        raise NotSent(f"{url.host} answered with status {response.status_code}")
    return response
