"""What users write in their own tests: stubs, a made-up ctx, and what Python programmers expect of the API."""

import asyncio
import json
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import pytest

import powerdag_airflow
from powerdag_airflow import BadInput, Flow
from powerdag_airflow.testing import job_context
from tests.builders import bundle, graph, nested

NIGHTLY = Path(__file__).parents[2] / "dags/example_nightly_load.json"
KINDS = [
    {"processorInfo": "com.example.NotMapped"},
    {"processorInfo": "com.example.OnWorkers", "runOn": "workers", "appName": "shop"},
    {"processorInfo": "com.example.OnServer", "runOn": "server"},
    {"processorInfo": "no_such_module:function", "process": True},
    {"processorInfo": "exit 1", "processorType": "SHELL"},
    {"processorInfo": "airflow.providers.standard.operators.hitl.ApprovalOperator", "processorType": "OPERATOR"},
]


@pytest.mark.parametrize("kind", KINDS)
def test_a_stub_stands_in_for_a_job_of_any_kind_or_place_at_any_depth(tmp_path, kind):
    named = {"nodeId": 1, "jobId": 1, "nodeName": "发布"}
    document = bundle(graph([named, nested(2, 2)]), graph([named]), jobs=[kind | {"id": 1}])
    (tmp_path / "w.json").write_text(json.dumps(document))
    report = powerdag_airflow.run(tmp_path / "w.json", stubs={"发布": {"sent": 3}})
    assert (report.node("发布").result, report.result) == ({"sent": 3}, {"sent": 3})


def test_the_nightly_load_on_a_laptop(tmp_path):
    stubs = {"Wait for the file": lambda ctx: True, "Approve": RuntimeError("no")}
    stubs["Deliver a sample file"] = None
    (tmp_path / "sales-2030-01-01.csv").write_text("eu,1\neu,2\nus,5\n")
    report = powerdag_airflow.run(NIGHTLY, {"folder": str(tmp_path)}, stubs=stubs, fire_time=datetime(2030, 1, 2, 2))
    assert (report.status, report.node("Each region").result) == ("FAILED", [3, 5])
    assert [report.node(name).status for name in ("Publish", "Clean up")] == ["WAITING", "SUCCEED"]
    assert powerdag_airflow.run(NIGHTLY, stubs=stubs | {"Approve": None}, resume=report).status == "SUCCEED"


def test_a_stub_that_names_no_node_is_refused():
    with pytest.raises(BadInput, match='no job node is named "Pubish"; did you mean "Publish"'):
        powerdag_airflow.run(NIGHTLY, stubs={"Pubish": 1})


def test_stubs_leave_a_loaded_plan_as_it_was():
    flow = Flow()
    flow.job(lambda ctx: "real", name="job", time_limit=None)
    assert (flow.run(stubs={"job": "stub"}).result, flow.run().result) == ("stub", "real")


def test_one_job_with_a_made_up_ctx():
    def job(ctx):
        ctx.append("n", int(ctx.workflow_context["n"]) + ctx.upstream["Load"])
        return ctx.job_params, ctx.fire_time.in_tz("UTC").isoformat()

    ctx = job_context(
        params={"a": 1}, context={"n": 1}, upstream={"Load": 2}, fire_time="2030-01-02", timezone="Asia/Tokyo"
    )
    assert (job(ctx), ctx.appended) == (('{"a":1}', "2030-01-01T15:00:00+00:00"), {"n": "3"})


def test_jobs_see_the_callers_context_variables_and_keep_their_own_changes():
    request = ContextVar("request")

    async def awaiting(ctx):
        await asyncio.sleep(0)
        return request.get()

    flow = Flow()
    first = flow.job(lambda ctx: request.set("changed").old_value)
    flow.job(awaiting, after=flow.job(lambda ctx: request.get(), after=first))
    request.set("r-1")
    for report in (flow.run(), asyncio.run(flow.run_async())):
        assert [node.result for node in report.nodes.values()] == ["r-1"] * 3


@dataclass
class Order:
    total: Decimal
    url: str = ""


@pytest.mark.parametrize("process", [False, True])
def test_results_keep_their_types_in_a_graph_that_was_built_in_code(process):
    flow = Flow()
    order = flow.job(lambda ctx: Order(Decimal("1.10")), name="order", process=process)
    large = flow.decision("upstream.order.total == '1.10'", after=order)
    flow.job(lambda ctx: ctx.upstream["order"].total * 2, after=[order, large.true], process=process)
    report = flow.run()
    assert (report.node("order").result, report.result) == (Order(Decimal("1.10")), Decimal("2.20"))
    assert json.loads(json.dumps(report.to_json()))["nodes"]["1"]["result"] == {"total": "1.10", "url": ""}


def test_a_password_inside_such_a_result_is_hidden():
    flow = Flow()
    order = flow.job(lambda ctx: Order(Decimal(1), ctx.workflow_context["token"]))
    flow.job(lambda ctx: len(ctx.upstream["node_1"].url), after=order)
    report = flow.run({"token": "hunter22"})
    assert (report.result, "hunter22" in json.dumps(report.to_json())) == (8, False)


def test_the_builder_has_the_new_fields_and_saves_them(tmp_path):
    child, flow = Flow("child"), Flow("parent", params={"regions": ["eu", "us"]}, timezone="UTC", late_after=60)
    child.job(table)
    flow.job(table, after=flow.nested(child, for_each="regions", params={"table": "t_${item}"}), run_when="failed")
    flow.save(tmp_path / "w.json")
    assert [each.result for each in (flow.run(), powerdag_airflow.run(tmp_path / "w.json"))] == [["t_eu", "t_us"]] * 2


def table(ctx):
    return ctx.workflow_context["table"]
