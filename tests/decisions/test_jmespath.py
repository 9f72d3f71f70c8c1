import pytest

from powerdag_airflow.core.decisions import check, decide
from powerdag_airflow.core.errors import BadInput, JobFailed

CONTEXT = {
    "status": "OK",
    "count": "12",
    "flag": "true",
    "result": ' {"code": 0, "rows": [{"ok": true, "n": 2}, {"ok": false, "n": 5}]}',
    "broken": "{not json",
    "run-id": "007",
}


def run(script):
    return decide(script, "jmespath", CONTEXT, {"load": {"rows": 3}})


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("status == 'OK' && context.status == wfContext.status", True),
        ("count > `9`", True),
        ("count == '12' && flag == `true`", True),
        ("result.code == `0`", True),
        ("length(result.rows[?!ok])", True),
        ("sum(result.rows[].n) > `7`", False),
        ("broken == '{not json'", True),
        ("\"run-id\" == '007'", True),
        ("missing == 'x'", False),
        ("upstream.load.rows", True),
    ],
)
def test_answer(script, expected):
    assert run(script) is expected


@pytest.mark.parametrize(
    ("script", "message"),
    [("status", "gave text"), ("status > `1`", "gave null"), ("result.rows", "an array"), ("abs(status)", "abs")],
)
def test_failure_says_why(script, message):
    with pytest.raises(JobFailed, match=message):
        run(script)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("count > 9", "line 1, column 9 .*backticks"),
        ("a && size(b)", "column 6 .*`size` is unknown"),
        ("length(a, b)", "takes 1 argument"),
        ("a ==", "line 1"),
    ],
)
def test_fault_is_found_at_load(script, message):
    with pytest.raises(BadInput, match=message):
        check(script, "jmespath")


@pytest.mark.parametrize("script", ["flag == true", 'status == "OK"'])
def test_value_that_is_read_as_a_key_is_warned_of(script):
    [warning] = check(script, "jmespath")
    assert "is read as a key" in warning
