"""What a job's own fields do under the real scheduler."""

import json
from itertools import pairwise

import pytest

from tests.builders import JOBS, bundle, graph, job, nested, runs, statuses, workflow
from tests.waiting import until

pytestmark = pytest.mark.airflow

ACT = JOBS[0]
SHELL = "tech.powerjob.official.processors.impl.script.ShellProcessor"
STANDARD = "airflow.providers.standard"


def ended(airflow, name, document, init_params=None):
    airflow.add(name, document)
    dag_id = f"{name}_1" if "workflows" in document else name
    return airflow.wait(dag_id, airflow.run(dag_id, init_params))


def test_retry_counts_and_time_limits_hold(airflow, tmp_path):
    enough, short, slow = (tmp_path / name for name in ("enough", "short", "slow"))
    jobs = [
        ACT | {"instanceRetryNum": 1, "taskRetryNum": 1, "retryDelay": 0},
        ACT | {"id": 2, "instanceTimeLimit": 500},
    ]
    lenient = {"skipWhenFailed": True}
    nodes = [
        job(1, journal=enough, fail=3, append={"k": "v"}),
        job(2, lenient, journal=short, fail=4),
        job(3, lenient | {"jobId": 2}, journal=slow, sleep=600),
    ]
    report = ended(airflow, "tries", workflow(nodes, [], jobs))
    assert (report["status"], statuses(report)) == ("SUCCEED", {1: "SUCCEED", 2: "FAILED", 3: "FAILED"})
    assert [len(runs(each)) for each in (enough, short, slow)] == [4, 4, 1]
    assert runs(enough)[-1]["context"] == {"k": "v"}
    assert "timeout" in report["nodes"]["3"]["result"]


def test_a_workflows_time_limit_fails_it(airflow):
    report = ended(airflow, "late", workflow([job(1, sleep=600), job(2)], timeLimit=3000))
    assert (report["status"], statuses(report)[2]) == ("FAILED", "WAITING")
    assert "timeout" in report["result"]


def test_the_opt_ins(airflow, tmp_path):
    gate = tmp_path / "gate"
    nodes = [job(1, fail=1), job(2, progress=[0.5, "half"], until=gate), nested(3, 2, isolateContext=True), job(4)]
    child = graph([job(1, append={"private": 1})])
    airflow.add("opted", bundle(graph(nodes, [(2, 3), (1, 4)]), child, continueOnFailure=True))
    run = "opted_1", airflow.run("opted_1")
    until(lambda: airflow.task_states(*run)["node_1"] == "failed", "the failure")
    until(lambda: airflow.report(*run)["nodes"]["2"].get("progress") == 0.5, "the progress")
    gate.touch()
    report = airflow.wait(*run)
    assert (report["status"], report["context"]) == ("FAILED", {})
    assert statuses(report) == {1: "FAILED", 2: "SUCCEED", 3: "SUCCEED", 4: "WAITING"}


def test_a_jobs_cap_holds_across_dags(airflow, tmp_path):
    journal = tmp_path / "seen"
    both = graph([job(1, journal=journal, sleep=1), job(2, journal=journal, sleep=1)], [])
    airflow.add("cap", bundle(both, both, jobs=[ACT | {"maxInstanceNum": 1}]))
    started = [(dag_id, airflow.run(dag_id)) for dag_id in ("cap_1", "cap_2")]
    assert [airflow.wait(*run)["status"] for run in started] == ["SUCCEED"] * 2
    starts = [seen["time"] for seen in runs(journal)]
    assert len(starts) == 4
    assert all(later - earlier >= 1 for earlier, later in pairwise(starts))


def test_any_operator_can_be_a_job(airflow, tmp_path):
    def operator(job_id, name, **arguments):
        return {
            "id": job_id,
            "processorType": "OPERATOR",
            "processorInfo": f"{STANDARD}.{name}",
            "jobParams": arguments,
        }

    jobs = [
        operator(1, "operators.bash.BashOperator", bash_command="echo {{ 6 * 7 }}"),
        operator(2, "sensors.time_delta.WaitSensor", time_to_wait=0, deferrable=True),
        operator(3, "operators.bash.BashOperator", bash_command="exit 3"),
    ]
    nodes = [{"nodeId": n, "jobId": n} for n in (1, 2, 3)]
    report = ended(airflow, "operators", workflow(nodes, jobs=jobs))
    assert statuses(report) == {1: "SUCCEED", 2: "SUCCEED", 3: "FAILED"}
    assert report["nodes"]["1"]["result"] == "42"


def test_parameters_stay_text_and_passwords_stay_hidden(airflow, tmp_path):
    script = "echo '{{ 6 * 7 }}' \"$CTX_day\" postgres://app:hunter2-secret@db/x\nenv\n# x.sh"
    nodes = [
        {"nodeId": 1, "jobId": 2, "nodeParams": script},
        job(2, password="s3cr3t-word", fail=1, error="s3cr3t-word", journal=tmp_path / "seen"),
    ]
    report = ended(airflow, "leaks", workflow(nodes, jobs=[ACT, {"id": 2, "processorInfo": SHELL}]), {"day": "a b;c"})
    assert "{{ 6 * 7 }} a b;c" in report["nodes"]["1"]["result"]
    assert "app:hunter2-secret@db" in runs(tmp_path / "seen")[0]["upstream"]["node_1"]
    run = "leaks", report["runId"]
    shown = [report, airflow.api("GET", "/api/v2/dags/leaks/tasks"), airflow.api("GET", "/api/v2/dagSources/leaks")]
    for task_id in ("node_1", "node_2"):
        task = f"{airflow.run_url(*run)}/taskInstances/{task_id}"
        shown += [airflow.log(*run, task_id), airflow.api("GET", task)]
        keys = [entry["key"] for entry in airflow.api("GET", f"{task}/xcomEntries")["xcom_entries"]]
        shown += [airflow.api("GET", f"{task}/xcomEntries/{key}") for key in keys]
    for secret in ("hunter2-secret", "s3cr3t-word", airflow.env["AIRFLOW__API_AUTH__JWT_SECRET"]):
        assert [each for each in map(json.dumps, shown) if secret in each] == []


def test_a_task_makes_two_requests_of_its_run(airflow):
    log = airflow.home / "api-server.log"
    before = log.stat().st_size
    report = ended(airflow, "calls", workflow([job(n, append={n: n}) for n in range(6)]))
    requests = [
        line
        for line in log.read_bytes()[before:].splitlines()
        if b"/execution/store/" in line or b"/execution/xcoms/" in line
    ]
    assert (len(report["context"]), len(requests)) == (6, 12)


def test_a_job_sees_its_ancestors_past_a_killed_node_and_not_the_jobs_beside_it(airflow, tmp_path):
    journal = tmp_path / "seen"
    fan = [job(n, journal=journal, append={"k": n}) for n in range(3, 13)]
    nodes = [job(1, append={"k": "first"}), job(2, {"skipWhenFailed": True}, die=1), *fan]
    report = ended(airflow, "past", workflow(nodes, [(1, 2), *((2, node["nodeId"]) for node in fan)]))
    assert (report["status"], [seen["context"] for seen in runs(journal)]) == ("SUCCEED", [{"k": "first"}] * 10)


def test_metrics_reach_statsd(airflow, statsd):
    ended(airflow, "measured", workflow([job(1), job(2, fail=1)]))
    wanted = {f"airflow.powerdag.node.{name}" for name in ("succeed", "failed", "duration")}
    until(lambda: wanted <= statsd, lambda: f"the metrics among {statsd}", 10)
