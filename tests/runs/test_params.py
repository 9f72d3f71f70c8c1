"""Declared parameters and the fire time. Every run here is for 2030-01-01T18:00Z."""

import json

import pytest

import powerdag_airflow
from powerdag_airflow import BadInput
from tests.builders import JOBS, bundle, decision, graph, job, nested, runs, workflow

PARAMS = {
    "day": {"default": "{{ fire_time.subtract(days=1).to_date_string() }}", "format": "date", "description": "Day"},
    "mode": {"default": "quick", "enum": ["quick", "full"]},
    "table": "{{ params.schema }}.销售",
    "schema": "{{ var.value.get('schema', 'dev') }}",
    "limit": {"default": 5, "minimum": 1},
    "regions": ["eu", "{{ params.mode }}"],
    "note": None,
}
CLOCK = [*JOBS, {"id": 2, "processorInfo": "sample_jobs:fire_time"}]


def test_defaults_become_the_context(way):
    report = way.run(workflow([job(1, echo="day")], params=PARAMS, timezone="Asia/Shanghai"))
    assert report.result == "2030-01-01"
    assert report.context == report.initial_context
    assert report.context == {"day": "2030-01-01", "mode": "quick", "schema": "dev", "table": "dev.销售"} | {
        "limit": "5",
        "regions": '["eu","quick"]',
    }


def test_what_is_given_wins_and_is_never_a_template(way):
    report = way.run(workflow([job(1)], params=PARAMS), {"schema": "{{ 7 * 7 }}", "limit": 9, "other": 1})
    assert (report.context["table"], report.context["limit"], report.context["day"]) == (
        "{{ 7 * 7 }}.销售",
        "9",
        "2029-12-31",
    )


def test_a_default_is_worked_out_once_for_a_run(way, tmp_path, monkeypatch):
    monkeypatch.setenv("AIRFLOW_VAR_SCHEMA", "first")
    assert way.run(workflow([job(1, journal=tmp_path / "j", fail=1, echo="schema")], params=PARAMS)).status == "FAILED"
    monkeypatch.setenv("AIRFLOW_VAR_SCHEMA", "second")
    assert way.retry().result == "first"


def test_a_whole_clear_works_them_out_again(airflow, monkeypatch):
    airflow.add("w", workflow([job(1, echo="schema")], params=PARAMS))
    run = airflow.trigger("w")
    assert airflow.finish(run).result == "dev"
    monkeypatch.setenv("AIRFLOW_VAR_SCHEMA", "prod")
    airflow.clear(run)
    assert airflow.finish(run).result == "prod"


@pytest.mark.parametrize(
    ("params", "given", "message"),
    [
        (PARAMS, {"day": "2030-02-30"}, "parameter \"day\": '2030-02-30' is not a 'date'"),
        (PARAMS, {"mode": "slow"}, "parameter \"mode\": 'slow' is not one of"),
        (PARAMS, {"limit": "0"}, 'parameter "limit": 0 is less than the minimum'),
        (PARAMS, {"limit": "many"}, "parameter \"limit\": 'many' is not of type 'number'"),
        ({"n": {"type": "integer"}}, None, 'parameter "n": it has no default, so it must be given'),
        ({"a": "{{ params.b }}", "b": "{{ params.a }}"}, None, '"a" depends on itself'),
        ({"v": "{{ var.value.nowhere }}"}, None, 'there is no Airflow Variable "nowhere"'),
        ({"v": "{{ fire_time.__class__.__mro__ }}"}, None, "unsafe"),
        ({"api_token": {"minLength": 20}}, {"api_token": "hunter22"}, 'does not fit its "minLength"'),
    ],
)
def test_a_value_that_does_not_fit_starts_no_job(way, tmp_path, params, given, message):
    try:
        report = way.run(
            workflow([job(1, journal=tmp_path / "j"), job(2, {"runWhen": "always"})], params=params), given
        )
        said = report.result if report.status == "FAILED" else ""
    except BadInput as error:
        said = str(error)
    assert message in said
    assert "hunter22" not in said
    assert runs(tmp_path / "j") == []


def test_fields_of_the_trigger_form_join_the_init_params(airflow):
    airflow.add("w", workflow([job(1)], params=PARAMS))
    run = airflow.trigger("w")
    run.conf = {"day": None, "mode": "full", "limit": 5, "initParams": '{"limit": 7, "extra": "x"}'}
    context = airflow.finish(run).context
    assert [context[key] for key in ("day", "mode", "limit", "extra")] == ["2029-12-31", "full", "7", "x"]


def test_they_are_fields_of_the_dag_that_may_be_left_blank(airflow):
    airflow.add("w", workflow([job(1)], params=PARAMS | {"who": {"enum": ["a"]}, "db_password": "hunter22"}))
    fields = airflow.on_workers["w"].params
    fields.validate()
    assert {name: value for name, value in fields.dump().items() if value} == {"mode": "quick", "limit": 5}
    assert fields.get_param("day").schema == {"format": "date", "type": ["string", "null"]}


def test_a_secret_variable_is_hidden_under_any_name(way, monkeypatch):
    monkeypatch.setenv("AIRFLOW_VAR_API_TOKEN", "t0ps3cret-variable")
    report = way.run(workflow([job(1, echo="plain")], params={"plain": "{{ var.value.api_token }}"}))
    assert (report.status, report.result) == ("SUCCEED", "***")
    assert "t0ps3cret" not in json.dumps(report.to_json())


@pytest.mark.parametrize("execution", ["tasks", "fused"])
def test_a_child_inherits_the_fire_time_and_gets_its_nodes_params(way, execution):
    passed = {"region": "eu", "table": "sales_${day}", "n": 3, "deep": {"d": ["${day}"]}}
    parent = graph(
        [nested(1, 2, params=passed, execution=execution), decision(2, "context.day == '2030-01-01'"), job(3)]
    )
    parent["edges"] = [{"from": 1, "to": 2}, *({"from": 2, "to": 3, "property": side} for side in ("true", "false"))]
    document = bundle(parent, graph([job(1, copy={"seen": "table"}), {"nodeId": 2, "jobId": 2}]), jobs=CLOCK)
    document["workflows"][0] |= {"params": {"day": PARAMS["day"]}, "timezone": "Asia/Shanghai"}
    document["workflows"][1] |= {"params": {"region": {"enum": ["eu"]}, "hour": "{{ fire_time.hour }}"}}
    report = way.run(document)
    assert (report.nodes[1].result, report.nodes[2].result) == ("2030-01-02T02:00:00+08:00 Asia/Shanghai", "true")
    assert report.context == {"day": "2030-01-01", "seen": "sales_2030-01-01"}
    assert report.nodes[1].child.initial_context == {"day": "2030-01-01", "region": "eu", "n": "3", "hour": "2"} | {
        "table": "sales_2030-01-01",
        "deep": '{"d":["2030-01-01"]}',
    }


@pytest.mark.parametrize(("passed", "message"), [({"region": "${nope}"}, 'no "nope"'), ({}, "must be given")])
def test_a_child_that_cannot_get_its_params_fails_its_node(way, passed, message):
    document = bundle(graph([nested(1, 2, params=passed)]), graph([job(1, echo="region")]))
    document["workflows"][1]["params"] = {"region": {"type": "string"}}
    report = way.run(document)
    assert (report.status, report.failed_node) == ("FAILED", 1)
    assert message in report.result
    document["workflows"][0]["dag"]["nodes"][0]["params"] = {"region": "us"}
    way.save(document)
    assert way.retry().result == "us"


def test_a_retry_keeps_the_fire_time(way, tmp_path):
    way.run(workflow([job(1, journal=tmp_path / "j", fail=1), {"nodeId": 2, "jobId": 2}], jobs=CLOCK))
    assert way.retry().result == "2030-01-01T18:00:00+00:00 UTC"


HTTP = {
    "id": 1,
    "processorInfo": "tech.powerjob.official.processors.impl.HttpProcessor",
    "jobParams": {"url": "h/${day}"},
}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"params": {"a": "{{ ds }}"}}, 'uses "ds", and a template has only fire_time, params, var'),
        ({"params": {"a": "{{ 1 +"}}, "not a valid template"),
        ({"params": {"a": {"default": "x", "enum": ["y"]}}}, "'x' is not one of"),
        ({"params": {"a": {"type": "text"}}}, 'its "type" is not valid JSON Schema'),
        ({"params": {"a": {"defualt": 1, "type": "integer"}}}, 'unknown key "defualt"'),
        ({"params": {"initParams": 1}}, "cannot be used"),
        (
            {"params": {"a": {}}, "timeExpressionType": "CRON", "timeExpression": "0 0 2 * * ?", "timezone": "UTC"},
            'needs a "default"',
        ),
        ({"params": {"day": "x"}, "jobs": [HTTP]}, '${day} in "url" is sent as typed'),
    ],
)
def test_faults_in_a_file(tmp_path, fields, message):
    (tmp_path / "w.json").write_text(json.dumps(workflow([{"nodeId": 1, "jobId": 1}]) | fields))
    with pytest.raises(BadInput) as error:
        powerdag_airflow.load(tmp_path / "w.json")
    assert message in str(error.value)


def test_a_folders_defaults_give_parameters(airflow):
    (airflow.folder / "powerdag.json").write_text(json.dumps({"defaults": {"params": {"env": "prod", "n": 1}}}))
    path = airflow.add("w", workflow([job(1)], params={"n": 2}))
    assert powerdag_airflow.run(path).context == {"env": "prod", "n": "2"}


@pytest.mark.parametrize("given", ['{"n": 5, "pad": "%s"}' % ("x" * 300), "order-42", None])
def test_a_standalone_job_gets_its_init_params_as_they_were_given(way, given):
    jobs = [{"id": 1, "processorInfo": "sample_jobs:instance_params"}]
    assert way.run(workflow([{"nodeId": 1, "jobId": 1, "standalone": True}], jobs=jobs), given).result == given


@pytest.mark.parametrize(("given", "seen"), [(None, None), ("order-42", "order-42"), ({"day": "2"}, '{"day":"2"}')])
def test_a_parameters_default_is_not_a_standalone_jobs_init_params(way, given, seen):
    jobs = [{"id": 1, "processorInfo": "sample_jobs:instance_params", "process": isinstance(given, dict)}]
    document = workflow([{"nodeId": 1, "jobId": 1, "standalone": True}], jobs=jobs, params={"day": "1"})
    assert way.run(document, given).result == seen


def standalone_script(**fields):
    shell = "tech.powerjob.official.processors.impl.script.ShellProcessor"
    jobs = [{"id": 1, "processorInfo": shell, "jobParams": "echo usual", **fields}]
    return workflow([{"nodeId": 1, "jobId": 1, "standalone": True}], jobs=jobs)


@pytest.mark.parametrize("fields", [{"appId": 1}, {"allowOverride": True}])
def test_text_replaces_a_script_that_came_from_powerjob_or_allows_it(way, fields):
    assert "[INPUT]: 订单" in way.run(standalone_script(**fields), "echo 订单").result


@pytest.mark.parametrize(
    "fields", [{}, {"appId": 1, "allowOverride": False}, {"runOn": "server"}, {"runOn": "workers", "appName": "shop"}]
)
@pytest.mark.parametrize("given", ["echo other", {"a": "$(echo other)"}])
def test_any_other_script_refuses_the_text_wherever_it_would_run(way, fields, given):
    node = way.run(standalone_script(**fields), given).nodes[1]
    assert node.status == "FAILED" and '"allowOverride": true' in node.result


def test_such_a_script_runs_when_it_is_given_no_text(way):
    assert "usual" in way.run(standalone_script() | {"params": {"day": "1"}}).result
