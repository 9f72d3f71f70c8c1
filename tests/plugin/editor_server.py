"""The real web app and editor's routes on a folder, with no Airflow behind them. It starts in a second."""

import json
import threading
from contextlib import contextmanager
from types import SimpleNamespace
from typing import get_args

import pytest
import uvicorn
from fastapi import Body, FastAPI, HTTPException

from powerdag_airflow.internals import bundles, permissions
from powerdag_airflow.plugin.app import create_app
from tests.airflow_stack import free_port
from tests.waiting import until


class Folder:
    """A dags folder. `paused` stands for Airflow's table of DAGs."""

    def __init__(self, path):
        self.path, self.paused = path, {}

    def write(self, name, document):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(json.dumps(document, ensure_ascii=False), "utf-8")

    def read(self, name):
        return json.loads((self.path / name).read_bytes())

    def names(self):
        return sorted(path.relative_to(self.path).as_posix() for path in self.path.rglob("*") if path.is_file())


@contextmanager
def editor_app(folder):
    """For a user who may do anything."""
    ours, app = create_app(), FastAPI()
    ours.dependency_overrides[get_args(permissions.UserDep)[1].dependency] = lambda: SimpleNamespace(get_name=str)
    app.mount("/powerdag", ours)

    @app.api_route("/api/v2/dags/{dag_id}", methods=["GET", "PATCH"])
    def dag(dag_id: str, is_paused: bool | None = Body(None, embed=True)):
        if dag_id not in folder.paused:
            raise HTTPException(404)
        if is_paused is not None:
            folder.paused[dag_id] = is_paused
        return {"is_paused": folder.paused[dag_id]}

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AIRFLOW__CORE__DAGS_FOLDER", str(folder.path))
        patch.setenv("AIRFLOW__POWERDAG__ALLOW_SAVING", "True")
        patch.setattr(permissions, "granted", lambda *_: True)
        patch.setattr(permissions, "team_of", lambda _: None)
        patch.setattr(permissions, "audit", lambda *_: None)
        patch.setattr(bundles, "holding", lambda _: ())
        yield app


@contextmanager
def served(app):
    """Gives an object with its `url`."""
    port = free_port()
    server = uvicorn.Server(uvicorn.Config(app, host="127.0.0.1", port=port, lifespan="off", log_level="warning"))
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        until(lambda: server.started, "the editor's server", 30, 0.01)
        yield SimpleNamespace(url=f"http://127.0.0.1:{port}")
    finally:
        server.should_exit = server.force_exit = True
        thread.join()
