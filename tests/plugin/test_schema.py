import json
import subprocess
import sys

import pytest
from jsonschema import Draft202012Validator

from tests.conformance import cases
from tests.plugin.workflows import job, workflow

ONE = workflow([job(1, "a")])
NODE = {"nodeId": "9223372036854775807", "nodeType": "job", "jobId": 1, "enable": "True", "skipWhenFailed": None}


@pytest.fixture(scope="module")
def schema():
    printed = subprocess.check_output([sys.executable, "-m", "powerdag_airflow", "schema"])
    Draft202012Validator.check_schema(json.loads(printed))
    return Draft202012Validator(json.loads(printed))


@pytest.mark.parametrize("case", cases("named"))
def test_takes_the_conformance_workflows(schema, case):
    schema.validate(case["bundle"])


@pytest.mark.parametrize(
    "document",
    [
        {"$schema": "./workflow.schema.json", "nodes": [NODE], "edges": None, "jobs": ONE["jobs"], "mine": 1},
        {"id": "3", "PEWorkflowDAG": json.dumps(ONE["peWorkflowDAG"]), "lifeCycle": "{}", "language": "JavaScript"},
        {"success": True, "message": None, "data": {"totalItems": 2, "data": [ONE, ONE["jobs"][0]]}},
        ONE | {"airflow": {"tags": "one", "retry_delay": 30, "maxActiveRuns": 2}, "maxWfInstanceNum": "2"},
        {"defaults": {"timezone": "Asia/Shanghai", "runOn": "workers"}},
    ],
)
def test_takes_each_form_as_people_write_it(schema, document):
    schema.validate(document)


@pytest.mark.parametrize(
    "document",
    [
        {"nodes": [{"jobId": 1}]},
        {"nodes": [{"nodeId": "one"}]},
        {"dag": {"nodes": [{"nodeId": 1, "nodeType": 4}]}},
        {"nodes": [NODE], "edges": [{"from": 1}]},
        {"nodes": [NODE | {"enable": "maybe"}]},
        {"workflows": [ONE | {"language": "python"}]},
        {"jobs": [{"id": 1, "processorType": "BASH", "processorInfo": "true"}]},
        {"success": True, "data": [{"id": 1, "processorType": 1}]},
        ONE | {"airflow": {"pools": "a"}},
        {"defaults": {"runOn": "moon"}},
    ],
)
def test_refuses_mistakes(schema, document):
    assert not schema.is_valid(document)
