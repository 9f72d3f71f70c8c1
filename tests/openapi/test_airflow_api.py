"""The gateway's side of a real connection."""

import asyncio

from starlette.responses import JSONResponse

from powerdag_airflow.powerjob.openapi.airflow_api import AirflowApi
from tests.openapi.gateways import served


def test_it_works_in_the_new_event_loop_of_a_gateway_that_has_stood_by():
    async def ask_twice():
        return await asyncio.gather(api.get("/a"), api.get("/b"))

    answer = {"access_token": "token"}
    with served(JSONResponse(answer)) as address:
        api = AirflowApi(f"http://{address}", "user", "password")
        assert [asyncio.run(ask_twice()) for _ in range(2)] == [[answer] * 2] * 2
