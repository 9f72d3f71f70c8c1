"""Airflow's operators as jobs, with each way in which one can pause or end."""

import json
from datetime import datetime, timedelta, timezone

import pytest

from powerdag_airflow.core.catalog import Catalog
from powerdag_airflow.internals import hosting
from tests.builders import JOBS, decision, job, workflow
from tests.provider_operators import operator

HOSTED = {"nodeId": 1, "jobId": 2}
CHAIN = (HOSTED, job(2))
LATE = {"target_time": "2999-01-01T00:00:00+00:00"}
READS = "upstream.node_1.chosen_options[0] == 'Approve'"
OWN = """
from airflow.sdk import BaseOperator, BaseOperatorLink, BaseSensorOperator, get_current_context

class Echo(BaseOperator):
    template_fields, template_ext = ("text",), (".sql",)
    def __init__(self, *, text, failures=0, **kwargs):
        super().__init__(**kwargs)
        self.text, self.failures = text, failures
    def execute(self, context):
        assert get_current_context()["task"] is self
        self.failures -= 1
        if self.failures >= 0:
            raise RuntimeError("not yet")
        return self.text

class Console(BaseOperatorLink):
    name = "控制台"
    def get_link(self, operator, *, ti_key):
        return f"https://example.com/{operator.text}?token=hunter2-secret"

class Broken(Console):
    name = "Broken"
    def get_link(self, operator, *, ti_key):
        raise KeyError

class Linked(Echo):
    operator_extra_links = (Broken(), Console())

class Zone(BaseOperator):
    def execute(self, context):
        return self.dag.timezone.name

pokes = []
class ThirdTime(BaseSensorOperator):
    def poke(self, context):
        pokes.append(context["ti"])
        return len(set(pokes)) == 3
"""


@pytest.fixture
def start(airflow, monkeypatch):
    monkeypatch.setattr("airflow.providers.standard.operators.hitl.upsert_hitl_detail", lambda **_: None)
    (airflow.folder / "own.py").write_text(OWN)

    def start(name, fields=None, *, nodes=CHAIN, edges=None, init=None, flow=None, **arguments):
        airflow.add("flow", workflow(list(nodes), edges, [*JOBS, operator(2, name, fields, **arguments)], **flow or {}))
        run = airflow.trigger("flow", init)
        airflow.run_until()
        return run

    return start


def statuses(report):
    return [str(node.status) for node in report.nodes.values()]


def time_out(airflow, run):
    """As the scheduler does with a deferral."""
    deferral = run.instances["node_1"].deferral
    deferral.method, deferral.kwargs = "__fail__", {"error": "Trigger timeout"}
    airflow.wake(run, "node_1")
    return airflow.finish(run)


def answer(airflow, run, option):
    user, now = {"id": "7", "name": "ada"}, datetime.now(timezone.utc)
    event = {"chosen_options": [option], "params_input": {}, "responded_at": now, "responded_by_user": user}
    airflow.wake(run, "node_1", event=event)
    return airflow.finish(run)


@pytest.mark.parametrize("text", ["{{ workflow_context.day }} {{ params.n }}", "query.sql"])
@pytest.mark.parametrize("day", ["{{ 6 * 7 }}", "query.sql"])
def test_fields_and_files_are_rendered_once_over_all_tries(airflow, start, text, day):
    (airflow.folder / "query.sql").write_text("{{ workflow_context.day }} {{ params.n }}")
    run = start("own.Echo", {"taskRetryNum": 1}, text=text, failures=1, params={"n": 5}, init={"day": day})
    assert airflow.report(run).nodes[1].result == f"{day} 5"


def test_an_operator_sees_the_workflows_zone(airflow, start):
    assert airflow.report(start("own.Zone", flow={"timezone": "Asia/Tokyo"})).nodes[1].result == "Asia/Tokyo"


def test_an_operator_has_its_dag_while_it_is_made(airflow, start):
    assert statuses(airflow.report(start("TimeSensor", target_time="00:00"))) == ["SUCCEED", "SUCCEED"]


def test_rescheduling_is_one_attempt_and_spends_no_try(airflow, start):
    report = airflow.report(start("own.ThirdTime", {"taskRetryNum": 1}, mode="reschedule"))
    assert (statuses(report), len(report.nodes[1].attempts)) == (["SUCCEED", "SUCCEED"], 1)


def test_a_soft_sensor_that_times_out_is_cancelled(airflow, start):
    report = airflow.report(start("DateTimeSensor", **LATE, timeout=0, soft_fail=True))
    assert (report.status, statuses(report)) == ("SUCCEED", ["CANCELED", "CANCELED"])
    report = time_out(airflow, start("DateTimeSensorAsync", **LATE, soft_fail=True))
    assert (report.status, statuses(report)) == ("SUCCEED", ["CANCELED", "CANCELED"])


def test_a_deferral_that_times_out_says_so_and_is_not_retried(airflow, start):
    report = time_out(airflow, start("DateTimeSensorAsync", {"instanceRetryNum": 2}, **LATE))
    assert (statuses(report), len(report.nodes[1].attempts)) == (["FAILED", "WAITING"], 1)
    assert report.nodes[1].result == "AirflowSensorTimeout: Trigger timeout"


def test_a_trigger_may_not_end_the_task_by_itself(airflow, start):
    run = start("WaitSensor", time_to_wait=5, deferrable=True)
    assert run.instances["node_1"].deferral.trigger.serialize()[1]["end_from_trigger"] is False
    airflow.wake(run, "node_1")
    report = airflow.finish(run)
    assert (statuses(report), report.nodes[1].result) == (["SUCCEED", "SUCCEED"], None)


def test_what_the_first_release_deferred_resumes_with_plain_arguments(airflow, start):
    run = start("DateTimeSensorAsync", **LATE)
    airflow.on_workers["flow"].task_dict["node_1"].step.params = json.dumps({"target_time": "{{ not a template"})
    run.instances["node_1"].deferral.kwargs = {
        "step": "after_hosted",
        "method": "execute_complete",
        "kwargs": {},
        "deadline": None,
    }
    airflow.wake(run, "node_1")
    assert statuses(airflow.finish(run)) == ["SUCCEED", "SUCCEED"]


def test_a_time_limit_outranks_a_default_answer(airflow, start):
    run = start("ApprovalOperator", {"instanceTimeLimit": 60_000}, subject="Go?", defaults="Approve")
    assert run.instances["node_1"].deferral.timeout <= timedelta(minutes=1)
    run.instances["node_1"].deferral.kwargs["deadline"] -= 61
    report = answer(airflow, run, "Approve")
    assert (statuses(report), "timeout" in report.nodes[1].result) == (["FAILED", "WAITING"], True)


@pytest.mark.parametrize(
    ("nodes", "edges", "approved", "rejected"),
    [
        ([job(2)], None, "SS", "CC"),
        ([], None, "S", "F"),
        ([job(2), job(3)], [(1, 3), (2, 3)], "SSS", "FSW"),
        ([decision(2, READS), job(3), job(4)], [(1, 2), (2, 3, "true"), (2, 4, "false")], "SSSC", "SSCS"),
        ([decision(2, "true"), job(3), job(4)], [(1, 2), (2, 3, "true"), (2, 4, "false")], "SSSC", "CCCC"),
    ],
)
def test_a_rejection_never_passes_for_an_approval(airflow, start, nodes, edges, approved, rejected):
    for option, expected in (("Approve", approved), ("Reject", rejected)):
        run = start("ApprovalOperator", nodes=[HOSTED, *nodes], edges=edges, subject="Go?", outlets=["approved"])
        assert (airflow.workers, statuses(airflow.report(run))[0]) == ([], "RUNNING")
        assert "".join(status[0] for status in statuses(answer(airflow, run, option))) == expected
        assert bool(airflow.on_workers["flow"].task_dict["node_1"].outlets) == (option == "Approve")


def test_an_approval_that_may_fail_needs_a_decision_after_it(airflow):
    document = workflow(
        [HOSTED | {"skipWhenFailed": True}, job(2)], None, [*JOBS, operator(2, "ApprovalOperator", subject="?")]
    )
    (airflow.folder / "flow.json").write_text(json.dumps(document))
    [fault] = Catalog(airflow.folder).check().faults
    assert "would go on without an approval" in str(fault)


@pytest.mark.parametrize(
    ("is_new", "skip", "expected"), [(True, False, "SUCCEED"), (False, False, "FAILED"), (False, True, "CANCELED")]
)
def test_triggering_a_dag(airflow, start, monkeypatch, is_new, skip, expected):
    asked = []
    monkeypatch.setattr(hosting, "trigger_run", lambda request: asked.append(request.conf["day"]) or is_new)
    conf = {"day": "{{ workflow_context.day }}"}
    run = start(
        "TriggerDagRunOperator", init={"day": "mon"}, trigger_dag_id="other", conf=conf, skip_when_already_exists=skip
    )
    assert (asked, statuses(airflow.report(run))[0]) == (["mon"], expected)


@pytest.mark.parametrize("result", ["short", "长" * 40_000, "password=hunter2-secret"], ids=["short", "long", "secret"])
@pytest.mark.parametrize(
    "pull", ["ti.xcom_pull('node_3')", "task_instance.xcom_pull(task_ids=['node_4', 'node_3'])[1]"]
)
def test_an_operator_pulls_any_nodes_result_as_it_was_given(airflow, start, result, pull):
    nodes = job(3, result=result), job(4), HOSTED
    run = start("own.Echo", nodes=nodes, edges=[(3, 4), (4, 1)], text=f"{{{{ {pull} | length }}}}")
    assert airflow.report(run).nodes[1].result == str(len(result))


@pytest.mark.parametrize("failures", [0, 1])
def test_an_operators_links_are_shown(airflow, start, failures):
    start("own.Linked", text="job-7", failures=failures)
    task = airflow.on_workers["flow"].task_dict["node_1"]
    (button,) = task.operator_extra_links
    assert task.links == {"控制台": "https://example.com/job-7?token=***"}
    assert button.get_link(task, ti_key=None) == task.links["控制台"]
