"""What tests/runs assumes of Airflow's clears and edits, held to the real one."""

import json

import pytest

from tests.builders import bundle, decision, graph, job, nested, runs, statuses, workflow
from tests.waiting import until

pytestmark = pytest.mark.airflow


def test_a_cleared_node_or_run_builds_what_it_built_before(airflow):
    nodes = [job(1, append={"region": "eu"}), nested(2, 2), job(3, append={"region": "us"}), nested(4, 2)]
    airflow.add("twice", bundle(graph(nodes, [(1, 2), (3, 4)]), graph([job(1, echo="region")]), maxWfInstanceNum=0))
    run, children = ("twice_1", airflow.run("twice_1")), set()

    def built():
        nodes = airflow.wait(*run)["nodes"]
        children.update(nodes[key]["child"]["runId"] for key in "24")
        return nodes["2"]["result"], nodes["4"]["result"], len(children)

    assert built() == ("eu", "us", 2)
    airflow.clear_tasks(*run, task_ids=["node_2", "node_4"], only_failed=False)
    assert built() == ("eu", "us", 4)
    airflow.clear_run(*run)
    assert built() == ("eu", "us", 6)


def test_a_failed_fused_run_is_retried_or_starts_afresh_as_the_button_says(airflow, tmp_path):
    nodes = [job(1, journal=tmp_path / "first"), job(2, journal=tmp_path / "second", fail=2)]
    airflow.add("buttons", workflow(nodes, execution="fused"))
    run = "buttons", airflow.run("buttons")
    airflow.wait(*run)
    airflow.clear_run(*run, only_failed=True)
    assert (airflow.wait(*run)["status"], len(runs(tmp_path / "first"))) == ("FAILED", 1)
    airflow.clear_run(*run)
    assert (airflow.wait(*run)["status"], len(runs(tmp_path / "first"))) == ("SUCCEED", 2)


def test_an_edit_of_what_has_run_fails_the_run_at_once_and_a_deleted_run_leaves_nothing_behind(airflow, tmp_path):
    def document(on_true, on_false):
        nodes = [decision(1, "true"), job(2, journal=tmp_path / "held", until=tmp_path / "gate"), job(3)]
        return workflow(nodes, [(1, on_true, "true"), (1, on_false, "false")])

    airflow.add("swapped", document(2, 3))
    run = "swapped", airflow.run("swapped")
    until((tmp_path / "held").exists, "the job to start")
    airflow.add("swapped", document(3, 2))
    report = airflow.wait(*run)
    assert (report["status"], "the edges into it have changed" in report["result"]) == ("FAILED", True)
    assert airflow.http.post(f"/powerdag/api/dags/swapped/runs/{run[1].replace('+', '%2B')}/retry").status_code == 400

    airflow.api("DELETE", airflow.run_url(*run))
    airflow.add("swapped", workflow([job(7)]))
    until(lambda: airflow.api("GET", "/api/v2/dags/swapped/tasks")["total_entries"] == 1, "the edit")
    assert statuses(airflow.wait("swapped", airflow.run("swapped"))) == {7: "SUCCEED"}


def test_a_child_with_a_chinese_name_is_awaited_in_the_triggerer(airflow, tmp_path):
    airflow.add("子流程", workflow([job(1, until=tmp_path / "gate"), job(2), job(3, result="好")], id=901), parse=False)
    airflow.add("父流程", workflow([nested(1, 901, timeLimit=200_000)], jobs=[]))
    run = "父流程", airflow.run("父流程")
    until(lambda: airflow.task_states(*run)["node_1"] == "deferred", "the parent to wait")
    (tmp_path / "gate").touch()
    assert airflow.wait(*run)["result"] == "好"
    assert "Cannot ask after the child" not in airflow.log(*run, "node_1")


def test_no_table_and_no_log_holds_a_password(airflow, tmp_path):
    login = job(1, append={"token": "t0ken-of-the-job"}, echo="dbPassword")
    child = graph([job(1, journal=tmp_path / "seen", echo="token")])
    airflow.add("secret", bundle(graph([login, nested(2, 2), job(3, skip=True)]), child))
    airflow.wait_for_dag("secret_1")
    body = {"conf": {"initParams": '{"dbPassword": "given-at-the-start"}'}, "logical_date": None}  # As the form does.
    run = "secret_1", airflow.api("POST", "/api/v2/dags/secret_1/dagRuns", json=body)["dag_run_id"]
    report = airflow.wait(*run)
    assert (report["context"], statuses(report)[3]) == ({"dbPassword": "***", "token": "***"}, "CANCELED")
    assert runs(tmp_path / "seen")[0]["context"] == {"dbPassword": "given-at-the-start", "token": "t0ken-of-the-job"}
    node = airflow.api("GET", f"/powerdag/api/dags/secret_1/runs/{run[1].replace('+', '%2B')}/nodes/2.1")
    assert node["contextSeen"] == report["context"]
    logs = [path.read_text(errors="replace") for path in airflow.home.rglob("*.log")]
    everything = "".join([json.dumps([report, node]), airflow.dump_database(), *logs])
    assert [secret for secret in ("given-at-the-start", "t0ken-of-the-job") if secret in everything] == []


def test_only_a_tasks_own_token_reaches_its_run(airflow):
    address = f"/execution/store/ti/{'0' * 8}-0000-0000-0000-{'0' * 12}/powerdag-request-2.e30="
    assert airflow.http.get(address).status_code == 403
