"""Who is asking, and what Airflow's auth manager lets them do."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, NamedTuple

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity as Entity
from airflow.api_fastapi.auth.managers.models.resource_details import DagDetails
from airflow.api_fastapi.core_api.security import GetUserDep
from airflow.models import DagModel, Log
from airflow.utils.session import create_session
from fastapi import Depends, HTTPException, Request

if TYPE_CHECKING:
    from airflow.api_fastapi.auth.managers.base_auth_manager import ResourceMethod


class Right(NamedTuple):
    """What one of our actions takes, in the permissions that Airflow's own routes ask for the same thing."""

    wording: str
    needs: tuple[tuple["ResourceMethod", Entity | None], ...]


# Results and the context are XCom values.
VIEW = Right("view the runs of", (("GET", Entity.RUN), ("GET", Entity.TASK_INSTANCE), ("GET", Entity.XCOM)))
START = Right("start", (("POST", Entity.RUN),))
OPERATE = Right("change the runs of", (("PUT", Entity.RUN), ("PUT", Entity.TASK_INSTANCE)))
EDIT = Right("edit", (("PUT", None), ("GET", Entity.CODE)))

EVERY_DAG = None


class Visitor:
    """A logged-in user, for the length of one request."""

    def __init__(self, user: GetUserDep) -> None:
        self._user = user
        self._answers: dict[tuple[Right, str | None], bool] = {}

    @property
    def name(self) -> str:
        return self._user.get_name()

    def may(self, right: Right, dag_id: str | None) -> bool:
        if (right, dag_id) not in self._answers:
            details = DagDetails(id=dag_id, team_name=DagModel.get_team_name(dag_id) if dag_id else None)
            ask = get_auth_manager().is_authorized_dag
            self._answers[right, dag_id] = all(
                ask(method=method, access_entity=entity, details=details, user=self._user)
                for method, entity in right.needs
            )
        return self._answers[right, dag_id]

    def require(self, right: Right, dag_id: str | None) -> None:
        if not self.may(right, dag_id):
            raise HTTPException(403, f"you may not {right.wording} " + (f"DAG {dag_id}" if dag_id else "every DAG"))

    def require_all(self, right: Right, dag_ids: Iterable[str]) -> None:
        for dag_id in sorted(dag_ids):
            self.require(right, dag_id)

    def listed_dags(self) -> set[str]:
        return set(get_auth_manager().get_authorized_dag_ids(user=self._user))

    def audit(self, event: str, dag_id: str | None = None, run_id: str | None = None, **extra: object) -> None:
        """Add a line to Airflow's audit log."""
        with create_session(scoped=False) as session:
            details = json.dumps(extra, ensure_ascii=False)
            session.add(Log(f"powerdag_{event}", owner=self.name, extra=details, dag_id=dag_id, run_id=run_id))


VisitorDep = Annotated[Visitor, Depends(Visitor)]


def refuse_cross_site(request: Request) -> None:
    """A browser sends the login cookie for any site's form, but lets no other site add a header of its own.

    A token alone does not show that, since a proxy may add it. Browsers name an origin whenever they post.
    """
    headers = request.headers
    from_a_program = "origin" not in headers and headers.get("authorization", "").lower().startswith("bearer ")
    if request.method != "GET" and "x-powerdag" not in headers and not from_a_program:
        raise HTTPException(403, 'send a bearer token or, from a browser, the header "X-Powerdag: 1"')
