"""Finds an app's DAGs by their tags. Nothing else decides what an app may reach."""

from dataclasses import dataclass

from powerdag_airflow.core.errors import BadInput, NotFound
from powerdag_airflow.powerjob.openapi import labels
from powerdag_airflow.powerjob.openapi.airflow_api import AirflowApi, Json, core
from powerdag_airflow.powerjob.openapi.labels import Kind


@dataclass(frozen=True)
class Target:
    """The DAG of a job or workflow."""

    app: str
    kind: Kind
    id: int
    dag: Json
    """As Airflow lists it."""

    @property
    def dag_id(self) -> str:
        return str(self.dag["dag_id"])

    @property
    def is_stale(self) -> bool:
        """Its file is gone, or was renamed. Its runs can still be read."""
        return bool(self.dag["is_stale"])

    def require_runnable(self) -> None:
        if self.is_stale or self.dag["has_import_errors"]:
            raise BadInput(f"the file of {self} is gone or has faults")
        if self.dag["is_paused"]:
            raise BadInput(f"{self} is paused in Airflow, so the run would never start")

    def __str__(self) -> str:
        return f"{self.kind} {self.id} (DAG {self.dag_id})"


async def targets(airflow: AirflowApi, app: str, kind: Kind, number: int | None = None) -> list[Target]:
    """All of this kind, or those with this id, in the order of their ids."""
    tags = [labels.app_tag(app), *([] if number is None else [labels.id_tag(kind, number)])]
    listed = await airflow.get_all(
        "/api/v2/dags", "dags", tags=tags, tags_match_mode="all", exclude_stale=False, order_by="dag_id"
    )
    found = (_target(dag, app, kind) for dag in listed)
    return sorted((each for each in found if each and number in (None, each.id)), key=lambda each: each.id)


async def target(airflow: AirflowApi, app: str, kind: Kind, number: int) -> Target:
    found = await targets(airflow, app, kind, number)
    if not found:
        raise NotFound(f'app "{app}" has no {kind} {number} in Airflow; `powerdag import --{kind} {number}` adds it')
    live = [each for each in found if not each.is_stale]
    if len(live) > 1:
        raise BadInput(f"{kind} {number} has two DAGs, {live[0].dag_id} and {live[1].dag_id}; keep one")
    return (live or found)[0]


async def of_dag(airflow: AirflowApi, dag_id: str, app: str, kind: Kind) -> Target | None:
    return _target(await airflow.get(core(dag_id)), app, kind)


async def owner(airflow: AirflowApi, dag_id: str, apps: list[str]) -> str | None:
    tags = _tags(await airflow.get(core(dag_id)))
    return next((app for app in apps if labels.app_tag(app) in tags), None)


def _tags(dag: Json) -> set[str]:
    return {tag["name"] for tag in dag["tags"]}


def _target(dag: Json, app: str, kind: Kind) -> Target | None:
    tags = _tags(dag)  # Compared here too, since MySQL ignores case.
    number = labels.id_in(tags, kind)
    return Target(app, kind, number, dag) if number is not None and labels.app_tag(app) in tags else None
