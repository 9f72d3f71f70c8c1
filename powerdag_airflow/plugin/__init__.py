"""The web app and its REST routes, as entries for an Airflow plugin.

Every Airflow process and every task loads plugins, so this module imports nothing: the app is built when the API
server gets its first request for it.
"""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Receive, Scope, Send

__all__ = ["EXTERNAL_VIEWS", "FASTAPI_APPS"]


class LazyApp:
    @cached_property
    def app(self) -> ASGIApp:
        from powerdag_airflow.plugin.app import create_app

        return create_app()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self.app(scope, receive, send)


def _view(name: str, destination: str, route: str, page: str, **more: object) -> dict[str, Any]:
    # Airflow's pages have a <base>, so a relative address works under any URL prefix.
    return {"name": name, "destination": destination, "url_route": route, "href": f"powerdag/#/{page}", **more}


def _icon(stroke: str, fill: str) -> str:
    return (
        "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 24 24' "
        f"fill='{fill}' stroke='{stroke}' stroke-width='2' stroke-linejoin='round'%3E"
        "%3Cpath d='M12 2l6 4.5-6 4.5-6-4.5zM9 9l-3 7M15 9l3 7M2 16h8v6H2zM14 16h8v6h-8z'/%3E%3C/svg%3E"
    )


# The light theme marks the open page with a dark tile, on which only the fill shows.
_ICONS = {"icon": _icon("%233d5577", "white"), "icon_dark_mode": _icon("white", "none")}

# Airflow 3.3 does not read this, and shows the tabs on every DAG.
_OURS = {"dag.tags.name": ["powerdag"]}

FASTAPI_APPS: list[dict[str, Any]] = [{"name": "powerdag", "url_prefix": "/powerdag", "app": LazyApp()}]

EXTERNAL_VIEWS: list[dict[str, Any]] = [
    _view("Workflows", "nav", "workflows", "", nav_top_level=True, **_ICONS),
    _view("Workflow", "dag", "workflow", "dags/{DAG_ID}", applies_to=_OURS),
    _view("Workflow", "dag_run", "workflow-run", "dags/{DAG_ID}/runs/{RUN_ID}", applies_to=_OURS),
]
