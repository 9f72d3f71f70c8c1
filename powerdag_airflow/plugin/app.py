"""Puts the routes and the built web app together, all behind Airflow's login."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from powerdag_airflow.core.errors import BadInput, NotFound, PowerDagError
from powerdag_airflow.plugin import dag_routes, editor_routes, login, run_routes, worker_routes
from powerdag_airflow.plugin.access import Visitor, refuse_cross_site
from powerdag_airflow.plugin.storage import Conflict

_STATUS = {NotFound: 404, Conflict: 409, BadInput: 400, PowerDagError: 500}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'self'; "
    "style-src-attr 'unsafe-inline'",  # Chrome writes style attributes when one types over text in the code editor.
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

_files = StaticFiles(directory=Path(__file__).with_name("static"), check_dir=False)
_pages = APIRouter()


@_pages.get("/")
async def page(request: Request) -> Response:
    return await _files.get_response("index.html", request.scope)


@_pages.get("/assets/{name}")
async def asset(name: str, request: Request) -> Response:
    response = await _files.get_response(f"assets/{name}", request.scope)
    response.headers["Cache-Control"] = "private, max-age=31536000, immutable"  # The name holds a hash.
    return response


def create_app() -> FastAPI:
    app = FastAPI(openapi_url=None, dependencies=[Depends(Visitor), Depends(refuse_cross_site)])
    app.include_router(_pages)
    for routes in (dag_routes, run_routes, worker_routes, editor_routes):
        app.include_router(routes.router, prefix="/api")
    app.exception_handler(PowerDagError)(_explain)
    for status in (401, 403):
        app.exception_handler(status)(login.refusal)
    app.middleware("http")(_add_headers)
    return app


def _explain(request: Request, error: PowerDagError) -> Response:
    status = next(status for kind, status in _STATUS.items() if isinstance(error, kind))
    return JSONResponse({"detail": str(error)}, status)


async def _add_headers(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    response = await answer(request)
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response
