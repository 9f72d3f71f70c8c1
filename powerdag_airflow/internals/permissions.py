"""Questions to Airflow's auth manager, and its audit log."""

import json
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.auth.managers.models.base_user import BaseUser
from airflow.api_fastapi.auth.managers.models.resource_details import ConnectionDetails, DagDetails
from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity as Entity
from airflow.api_fastapi.core_api.security import GetUserDep as UserDep
from airflow.models import Connection, DagModel, Log
from airflow.utils.session import create_session

if TYPE_CHECKING:
    from airflow.api_fastapi.auth.managers.base_auth_manager import ResourceMethod

__all__ = ["Entity", "Permission", "UserDep", "audit", "granted", "listed_dags", "may_read_connection", "team_of"]

Permission = tuple["ResourceMethod", Entity | None]


def granted(user: BaseUser, needs: Iterable[Permission], dag_id: str | None, team: str | None) -> bool:
    """With no `dag_id` it asks about every DAG. With no `team`, Airflow makes no check of teams."""
    details, ask = DagDetails(id=dag_id, team_name=team), get_auth_manager().is_authorized_dag
    return all(ask(method=method, access_entity=entity, details=details, user=user) for method, entity in needs)


def may_read_connection(user: BaseUser, conn_id: str) -> bool:
    details = ConnectionDetails(conn_id=conn_id, team_name=Connection.get_team_name(conn_id))
    return get_auth_manager().is_authorized_connection(method="GET", details=details, user=user)


def team_of(dag_id: str) -> str | None:
    return DagModel.get_team_name(dag_id)


def listed_dags(user: BaseUser) -> set[str]:
    return set(get_auth_manager().get_authorized_dag_ids(user=user))


def audit(event: str, owner: str, dag_id: str | None, run_id: str | None, extra: Mapping[str, object]) -> None:
    with create_session(scoped=False) as session:
        details = json.dumps(extra, ensure_ascii=False)
        session.add(Log(event, owner=owner, extra=details, dag_id=dag_id, run_id=run_id))
