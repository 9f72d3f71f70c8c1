"""Routes about one run: its report, and the four ways to operate it."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Query
from fastapi.responses import JSONResponse
from pydantic import AwareDatetime, Field

from powerdag_airflow.core.report import Report
from powerdag_airflow.internals import control
from powerdag_airflow.plugin import bodies, views
from powerdag_airflow.plugin.access import OPERATE, START, VIEW, Visitor, VisitorDep

router = APIRouter(prefix="/dags/{dag_id}/runs")

# Node ids down through nested nodes, such as 4.7.
_IDS = r"[0-9]{1,20}(\.[0-9]{1,20})*"
NodePath = Annotated[str, Path(pattern=f"^{_IDS}$")]


class Start(bodies.Fields):
    init_params: Any = None
    params: dict[str, Any] = {}
    run_id: str | None = Field(default=None, max_length=250)
    run_after: AwareDatetime | None = None
    note: str | None = Field(default=None, max_length=1000)


@router.post("", status_code=201)
def start(dag_id: str, visitor: VisitorDep, body: bodies.Body) -> dict[str, str]:
    visitor.require(START, dag_id)
    asked = bodies.parse(Start, body)
    about = asked.model_dump(include={"run_id", "run_after", "note"}, exclude_none=True)
    run_id = control.start(dag_id, asked.init_params, visitor.name, asked.params, **about)
    visitor.audit("start", dag_id, run_id)
    return {"dagId": dag_id, "runId": run_id}


@router.get("/{run_id}")
def get_report(dag_id: str, run_id: str, visitor: VisitorDep) -> JSONResponse:
    return JSONResponse(_report(dag_id, run_id, visitor).to_json())


@router.get("/{run_id}/view")
def get_view(
    dag_id: str, run_id: str, visitor: VisitorDep, path: Annotated[str, Query(pattern=f"^({_IDS})?$")] = ""
) -> JSONResponse:
    return JSONResponse(views.run_view(_report(dag_id, run_id, visitor), _ids(path), visitor))


@router.get("/{run_id}/nodes/{path}")
def get_node(dag_id: str, run_id: str, path: NodePath, visitor: VisitorDep) -> JSONResponse:
    return JSONResponse(views.node_view(_report(dag_id, run_id, visitor), _ids(path)))


@router.post("/{run_id}/stop", status_code=204)
def stop(dag_id: str, run_id: str, visitor: VisitorDep) -> None:
    _require_operator(dag_id, run_id, visitor)
    control.stop(dag_id, run_id)
    visitor.audit("stop", dag_id, run_id)


@router.post("/{run_id}/retry", status_code=204)
def retry(dag_id: str, run_id: str, visitor: VisitorDep) -> None:
    _require_operator(dag_id, run_id, visitor)
    control.retry(dag_id, run_id)
    visitor.audit("retry", dag_id, run_id)


@router.post("/{run_id}/nodes/{path}/mark-success", status_code=204)
def mark_success(dag_id: str, run_id: str, path: NodePath, visitor: VisitorDep) -> None:
    _require_operator(dag_id, run_id, visitor)
    control.mark_success(dag_id, run_id, _ids(path))
    visitor.audit("mark_success", dag_id, run_id, node=path)


def _ids(path: str) -> list[int]:
    return [int(part) for part in path.split(".") if part]


def _report(dag_id: str, run_id: str, visitor: Visitor) -> Report:
    visitor.require(VIEW, dag_id)
    return views.visible_report(control.report(dag_id, run_id), visitor)


def _require_operator(dag_id: str, run_id: str, visitor: Visitor) -> None:
    # This DAG first, so that a stranger does not learn which runs exist.
    visitor.require(OPERATE, dag_id)
    visitor.require_all(OPERATE, control.related_dags(dag_id, run_id))
