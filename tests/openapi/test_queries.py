"""Reading jobs, workflows and lists of instances."""

import json
import random

import pytest

from powerdag_airflow.core.catalog import Catalog
from powerdag_airflow.powerjob.instance_ids import iso
from powerdag_airflow.powerjob.openapi import instance_query, labels
from tests.builders import job, workflow
from tests.openapi.java_caller import Refused
from tests.openapi.shop import acting, job_file, workflow_file

CRON = {"timeExpressionType": "CRON", "timeExpression": "0 0 2 * * ?", "timezone": "UTC"}
MIDNIGHT = 1_767_225_600_000


def test_a_disabled_job_shows_its_schedule_hides_its_secrets_and_runs_when_called(fake, shop):
    fields = acting({"password": "hunter22"}) | {"instanceRetryNum": 2, "extra": "token=hunter33", "tag": "夜间"}
    fake.simulation.add("nine", job_file(9, schedule=CRON | {"enable": False, "lifeCycle": {"end": 5}}, **fields))
    found = shop.fetchJob(jobId=9)
    assert "hunter" not in json.dumps(found)
    assert found.items() >= {"id": 9, "jobName": "任务 9", "status": 2, "instanceRetryNum": 2, "tag": "夜间"}.items()
    assert (found["timeExpressionType"], found["timeExpression"], found["executeType"]) == (2, "0 0 2 * * ?", 1)
    assert json.loads(found["lifecycle"])["end"] == 5
    instance = shop.runJob(jobId=9)
    fake.finish()
    assert shop.fetchInstanceStatus(instanceId=instance) == 5


def test_a_workflow_has_its_graph_and_is_off_while_paused(fake, shop):
    fake.simulation.add("nightly", workflow_file(3, [job(1, result="x"), {"nodeId": 2, "jobId": 1}], **CRON))
    fake.overrides["nightly"] = {"next_dagrun_run_after": "2026-01-01T00:00:00Z"}
    found = shop.fetchWorkflow(workflowId=3)
    assert (found["enable"], found["timeExpressionType"], found["nextTriggerTime"]) == (True, "CRON", MIDNIGHT)
    nodes = found["peworkflowDAG"]["nodes"]
    assert [(node["jobId"], node["nodeParams"]) for node in nodes] == [(1, '{"result": "x"}'), (1, None)]
    fake.overrides["nightly"]["is_paused"] = True
    assert shop.fetchWorkflow(workflowId=3).items() >= {"enable": False, "nextTriggerTime": None}.items()


def test_jobs_are_listed_and_filtered(fake, shop):
    for number, name in ((10, "Sync [eu]"), (11, "sync 中国"), (12, "report"), (13, "gone")):
        fake.simulation.add(f"job_{number}", job_file(number, jobName=name, schedule=CRON if number == 12 else None))
    fake.overrides["job_13"] = {"is_stale": True}
    assert [each["id"] for each in shop.fetchAllJob()] == [7, 10, 11, 12]
    for query, ids in [
        ({"jobNameLike": "SYNC"}, [10, 11]),
        ({"jobNameLike": "[eu]"}, [10]),
        ({"jobNameLike": "s%_国", "gmtCreateLt": None}, [11]),
        ({"idGt": 7, "idLt": 12}, [10, 11]),
        ({"timeExpressionTypeIn": [2], "statusIn": [1], "jobNameEq": "report"}, [12]),
        ({"nextTriggerTimeGt": 0}, []),
    ]:
        assert [each["id"] for each in shop.queryJob(**query)] == ids, query
    with pytest.raises(Refused, match="gmtCreateLt"):
        shop.queryJob(gmtCreateLt=5)


@pytest.mark.parametrize(
    ("name", "fields", "tags"),
    [
        ("my_shop_job_9_api", {"powerjob": {"jobId": 9}}, {"powerjob-app:my_shop", "powerjob-job:9"}),
        ("shop_workflow_3", {"powerjob": {"id": 3}}, {"powerjob-app:shop", "powerjob-workflow:3"}),
        ("a_workflow_3", {"powerjob": {"id": 3, "appName": "b"}}, {"powerjob-app:b", "powerjob-workflow:3"}),
        ("renamed", {"powerjob": {"id": 3}}, set()),
        ("shop_workflow_3", {"id": 3}, set()),
    ],
)
def test_only_an_imported_file_is_tagged_for_its_app(airflow, name, fields, tags):
    airflow.add(name, workflow([job(1)], **fields))
    assert labels.tags_of(Catalog(airflow.folder).find(name)) == tags


def test_any_workflow_can_be_opened_to_an_app_by_its_tags(fake, shop):
    fake.simulation.add("new", workflow([job(1)], airflow={"tags": ["powerjob-app:shop", "powerjob-workflow:900"]}))
    assert shop.fetchWorkflow(workflowId=900)["wfName"] == "new"
    assert shop.runWorkflow(workflowId=900)


def test_scheduled_runs_at_one_time_have_ids_of_their_own_that_lead_back_to_them(fake, shop):
    large = 2**40 + 9
    fake.simulation.add("large", job_file(large))
    for dag_id in ("seven", "large", "eight"):
        fake.schedule(dag_id, "2026-01-01T00:00:00.000500Z")
    first, second = shop.queryInstance()["data"]
    assert shop.fetchInstanceInfo(instanceId=second["instanceId"])["jobId"] == large
    shop.stopInstance(instanceId=first["instanceId"])
    assert [run.state for run in fake.runs] == ["failed", "queued", "queued"]


def test_an_instance_is_found_by_its_outer_key(fake, shop):
    wanted = shop.runJob2(jobId=7, outerKey="订单 1%", extendValue="{}")
    shop.runJob2(jobId=7, outerKey="订单 12")
    [found] = shop.queryInstance(outerKeyEq="订单 1%")["data"]
    assert (found["instanceId"], found["outerKey"], found["extendValue"]) == (wanted, "订单 1%", "{}")


def test_random_queries_give_the_page_that_a_table_of_instances_would(fake, shop):
    fake.simulation.add("failing", job_file(9, **acting({"fail": 9})))
    for minute in range(6):
        fake.schedule(("seven", "failing")[minute % 2], iso(MIDNIGHT + minute * 60_000))
    fake.finish()
    cancelled, stopped, *_ = (shop.runJob(jobId=7, delay=delay) for delay in (900_000, 600_000, 300_000, 0))
    shop.cancelInstance(instanceId=cancelled)
    shop.stopInstance(instanceId=stopped)
    fake.begin(fake.runs[-1])
    table = shop.queryInstance(pageSize=100)["data"]
    assert [row["status"] for row in table] == [5, 4, 5, 4, 5, 4, 3, 1, 10, 9]

    tests = {
        "jobIdEq": ("jobId", int.__eq__),
        "instanceIdEq": ("instanceId", int.__eq__),
        "instanceIdGt": ("instanceId", int.__gt__),
        "instanceIdLt": ("instanceId", int.__lt__),
        "gmtCreateGt": ("gmtCreate", int.__gt__),
        "gmtCreateLt": ("gmtCreate", int.__lt__),
        "gmtModifiedGt": ("gmtModified", int.__gt__),
    }
    chance = random.Random(1)
    for _ in range(60):
        query = {key: chance.choice(table)[tests[key][0]] for key in chance.sample(list(tests), chance.randint(0, 2))}
        rows = [row for row in table if all(tests[key][1](row[tests[key][0]], query[key]) for key in query)]
        if chance.random() < 0.5:
            query["statusIn"] = chance.sample([1, 2, 3, 4, 5, 9, 10], chance.randint(0, 6))
            rows = [row for row in rows if row["status"] in query["statusIn"]]
        index, ascending = chance.randint(0, 1), chance.random() < 0.5
        page = shop.queryInstance(**query, index=index, pageSize=3, sortBy="gmtCreate", asc=ascending)
        assert page["data"] == (rows if ascending else rows[::-1])[index * 3 :][:3], query
        assert (page["totalItems"], page["totalPages"]) == (len(rows), (len(rows) + 2) // 3)


def test_a_query_that_would_read_too_many_runs_is_refused_and_a_plain_one_is_not(fake, shop, monkeypatch):
    monkeypatch.setattr(instance_query, "MOST_RUNS", 2)
    ids = [shop.runJob(jobId=7) for _ in range(3)]
    assert shop.queryInstance(statusIn=[1])["totalItems"] == 3
    assert shop.queryInstance(instanceIdGt=ids[1])["totalItems"] == 1
    with pytest.raises(Refused, match="narrow it"):
        shop.queryInstance(instanceIdLt=ids[1])
