"""What `powerdag check` tells of an operator, from its source alone."""

from datetime import time, timedelta

import pytest

from powerdag_airflow.core import processors
from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.model import Job
from powerdag_airflow.core.processors import operators
from tests.provider_operators import FILES, PATHS, REFUSED, WORKING, operator

OWN = """
from airflow.providers.standard.operators.bash import BashOperator as Bash
raise SystemExit("a check imported this")
class Closed(Bash):
    def __init__(self, *, table, **kwargs):
        super().__init__(bash_command=table, **kwargs)
class Open(Bash):
    def __init__(self, **kwargs):
        self.colour = kwargs.pop("colour", None)
        super().__init__(**kwargs)
class Plain:
    pass
"""


@pytest.fixture
def check(tmp_path):
    for name, text in (FILES | {"own.py": OWN}).items():
        (tmp_path / name).write_text(text)

    def check(name, **arguments):
        job = Job.model_validate(operator(1, name, **arguments))
        return processors.check(job, job.job_params, (tmp_path,))

    return check


@pytest.mark.parametrize("name", PATHS)
def test_each_installed_operator_is_known_to_work_or_is_refused(check, name):
    if name in REFUSED:
        with pytest.raises(BadInput, match=f"{name} cannot be a job: .*use .*{REFUSED[name]}"):
            check(name)
    else:
        assert check(name, **WORKING[name]) == []
        with pytest.raises(BadInput, match=f'{name} has no argument "colour"'):
            check(name, **WORKING[name], colour=1)


@pytest.mark.parametrize(
    ("name", "arguments", "fault"),
    [
        ("BashOperator", {"bash_comand": "date"}, 'no argument "bash_comand"; did you mean "bash_command"'),
        ("BashOperator", {}, 'needs the argument "bash_command"'),
        ("BashSensor", {"bash_command": "true", "softfail": True}, 'did you mean "soft_fail"'),
        ("BashSensor", {"bash_command": "true", "timeout": "soon"}, '"timeout" should be seconds'),
        ("PythonOperator", {"python_callable": "helpers:anser"}, 'did you mean "answer"'),
        ("PythonOperator", {"python_callable": "lambda: 1"}, "should name a function"),
        ("TimeSensor", {"target_time": "noon"}, "a time of day"),
        ("own.Closed", {"table": "t", "tabel": "t"}, 'did you mean "table"'),
        ("own.Plain", {}, "not an Airflow operator"),
    ],
)
def test_faults(check, name, arguments, fault):
    with pytest.raises(BadInput, match=fault):
        check(name, **arguments)


def test_a_class_that_may_take_more_than_it_shows_gets_only_warnings(check):
    assert check("own.Open", bash_command="date", colour="red") == []
    assert check("own.Open", bash_comand="date") == ['Open has no argument "bash_comand"; did you mean "bash_command"?']


def test_a_setting_of_the_task_gets_a_warning(check):
    [warning] = check("BashOperator", bash_command="date", retries=3, outlets=["a"])
    assert '"retries" from the node\'s task' in warning


@pytest.mark.parametrize(
    ("name", "argument", "written", "value"),
    [
        ("ApprovalOperator", "response_timeout", 90, timedelta(seconds=90)),
        ("WaitSensor", "time_to_wait", 5, 5),
        ("WaitSensor", "time_to_wait", "PT5M", timedelta(minutes=5)),
        ("WaitSensor", "time_to_wait", "{{ 5 }}", "{{ 5 }}"),
        ("TimeSensorAsync", "target_time", "09:30", time(9, 30)),
        ("PythonOperator", "python_callable", "builtins:len", len),
        ("PythonOperator", "op_args", [{"$duration": 1}, {"$function": "builtins:len"}], [timedelta(seconds=1), len]),
        ("BashOperator", "bash_command", "builtins:len", "builtins:len"),
    ],
)
def test_values_that_json_lacks(name, argument, written, value):
    job = Job.model_validate(operator(1, name, **{argument: written}))
    assert operators.load(job, job.job_params, (), str)[1] == {argument: value}
