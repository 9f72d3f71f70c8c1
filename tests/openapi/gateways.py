"""The gateway's routes for clients in this process, and a client that calls them as the Java one does."""

import asyncio
import threading
from contextlib import contextmanager

import httpx
import uvicorn
from starlette.applications import Starlette

from powerdag_airflow.powerjob.openapi.airflow_api import AirflowApi
from powerdag_airflow.powerjob.openapi.endpoint import Endpoint
from powerdag_airflow.powerjob.openapi.logins import Logins, md5
from tests.airflow_stack import free_port
from tests.openapi import fake_airflow
from tests.openapi.java_caller import Refused
from tests.openapi.shop import PASSWORDS
from tests.waiting import until

_SENT_AS_JSON = ("authApp", "runJob2", "queryJob", "queryInstance")


def gateway(fake, passwords=PASSWORDS, token="a-token-for-these-tests", airflow_password=fake_airflow.PASSWORD):
    airflow = AirflowApi("http://127.0.0.1:1", fake_airflow.USER, airflow_password, httpx.MockTransport(fake))
    return Starlette(routes=[Endpoint(Logins(passwords, token), airflow).route()])


@contextmanager
def served(app, **options):
    """Gives its address."""
    port = free_port()
    server = uvicorn.Server(uvicorn.Config(app, port=port, loop="asyncio", lifespan="off", log_config=None, **options))
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        until(lambda: server.started, pause=0.01)
        yield f"127.0.0.1:{port}"
    finally:
        server.should_exit = server.force_exit = True
        thread.join()


class Client:
    """Has a method for each route, which returns the answer's data."""

    def __init__(self, gateway, address="127.0.0.1"):
        self.gateway, self.address, self.headers, self.usual = gateway, address, {}, {}

    def log_in(self, app="shop", password=None):
        login = self.authApp(appName=app, encryptedPassword=md5(password or PASSWORDS[app]), encryptType="md5")
        self.headers = {"X-POWERJOB-APP-ID": str(login["appId"]), "X-POWERJOB-ACCESS-TOKEN": login["token"]}
        self.usual = {"appId": login["appId"]}
        return self

    def log_in_as_old(self, app="shop"):
        self.usual = {"appId": getattr(self, "assert")(appName=app, password=PASSWORDS[app])}
        return self

    def post(self, route, **options):
        async def send():
            transport = httpx.ASGITransport(self.gateway, client=(self.address, 1))
            async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as http:
                return await http.post(f"/openApi/{route}", **{"headers": self.headers} | options)

        self.last = asyncio.run(send())
        assert self.last.status_code == 200
        if not self.last.json()["success"]:
            raise Refused(self.last.json()["message"])
        return self.last.json()["data"]

    def __getattr__(self, route):
        def call(**fields):
            usual = {"appIdEq": self.usual["appId"]} if route.startswith("query") else self.usual
            return self.post(route, **{"json" if route in _SENT_AS_JSON else "data": usual | fields})

        return call
