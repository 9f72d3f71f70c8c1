"""Who is asking, and what Airflow's auth manager lets them do."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, NamedTuple

from fastapi import Depends, HTTPException, Request

from powerdag_airflow.internals import bundles, permissions
from powerdag_airflow.internals.permissions import Entity, Permission, UserDep


class Right(NamedTuple):
    """What one of our actions takes, in the permissions that Airflow's own routes ask for the same thing."""

    wording: str
    needs: tuple[Permission, ...]


# Results and the context are XCom values.
VIEW = Right("view the runs of", (("GET", Entity.RUN), ("GET", Entity.TASK_INSTANCE), ("GET", Entity.XCOM)))
START = Right("start", (("POST", Entity.RUN),))
OPERATE = Right("change the runs of", (("PUT", Entity.RUN), ("PUT", Entity.TASK_INSTANCE)))
ANSWER = Right("answer the approvals of", (("PUT", Entity.HITL_DETAIL),))
EDIT = Right("edit", (("PUT", None), ("GET", Entity.CODE)))

EVERY_DAG = None


class Visitor:
    """A logged-in user, for the length of one request."""

    def __init__(self, user: UserDep) -> None:
        self._user = user
        self._answers: dict[tuple[Right, str | None], bool] = {}
        self._teams: dict[str, bool] = {}

    @property
    def name(self) -> str:
        return self._user.get_name()

    def may(self, right: Right, dag_id: str | None) -> bool:
        if (right, dag_id) not in self._answers:
            team = permissions.team_of(dag_id) if dag_id else None
            self._answers[right, dag_id] = permissions.granted(self._user, right.needs, dag_id, team)
        return self._answers[right, dag_id]

    def require(self, right: Right, dag_id: str | None) -> None:
        if not self.may(right, dag_id):
            raise HTTPException(403, f"you may not {right.wording} " + (f"DAG {dag_id}" if dag_id else "every DAG"))

    def require_all(self, right: Right, dag_ids: Iterable[str]) -> None:
        for dag_id in sorted(dag_ids):
            self.require(right, dag_id)

    def may_edit_at(self, path: Path) -> bool:
        """A file is its bundle's team's, also one that is new or holds only jobs, and so has no DAG to ask about."""
        return all(self._may_edit_for(team) for team in bundles.teams_at(path))

    def _may_edit_for(self, team: str) -> bool:
        if team not in self._teams:
            self._teams[team] = permissions.granted(self._user, EDIT.needs, EVERY_DAG, team)
        return self._teams[team]

    def require_folder(self, path: Path) -> None:
        if not self.may_edit_at(path):
            raise HTTPException(403, f"you may not edit {path.name}, which is in another team's folder")

    def may_read_connection(self, conn_id: str) -> bool:
        return permissions.may_read_connection(self._user, conn_id)

    def listed_dags(self) -> set[str]:
        return permissions.listed_dags(self._user)

    def audit(self, event: str, dag_id: str | None = None, run_id: str | None = None, **extra: object) -> None:
        """Add a line to Airflow's audit log."""
        permissions.audit(f"powerdag_{event}", self.name, dag_id, run_id, extra)


VisitorDep = Annotated[Visitor, Depends(Visitor)]


def refuse_cross_site(request: Request) -> None:
    """A browser sends the login cookie for any site's form, but lets no other site add a header of its own.

    A token alone does not show that, since a proxy may add it. Browsers name an origin whenever they post.
    """
    headers = request.headers
    from_a_program = "origin" not in headers and headers.get("authorization", "").lower().startswith("bearer ")
    if request.method != "GET" and "x-powerdag" not in headers and not from_a_program:
        raise HTTPException(403, 'send a bearer token or, from a browser, the header "X-Powerdag: 1"')
