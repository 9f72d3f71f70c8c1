"""A job's log says what really ran, and how it ended."""

import pytest

from powerdag_airflow.core.errors import JobFailed
from tests.processors.support import HTTP, PYTHON, SHELL, Attempt

CONTEXT = {"day": "2030-01-02", "token": "abc", "word": "hunter2-secret", "login": '{"password": "s3cr3t-word"}'}


@pytest.mark.parametrize(
    ("kind", "script", "shown"),
    [
        (SHELL, ": ${day} ${token} ${login}", ': 2030-01-02 *** {"password": "***"}'),
        (SHELL, ": --password ${word} ${login.password}", ": --password *** ***"),
        (PYTHON, "day = '${day}'", "day = '2030-01-02'"),
    ],
)
def test_a_silent_script(log, kind, script, shown):
    assert Attempt(kind, script, CONTEXT, interpolate=True).run() == "[INPUT]: ;[ERROR]: "
    assert log == [f"Running the script: {shown}", "The script ended with status 0"]


def test_without_interpolate_a_script_is_shown_as_typed(log):
    with pytest.raises(JobFailed):
        Attempt(SHELL, ": ${day}\nexit 3", CONTEXT).run()
    assert log == ["Running the script:", "    : ${day}", "    exit 3", "The script ended with status 3"]


def test_a_request(log, serve):
    server = serve(lambda _: (404, "no"))
    with pytest.raises(JobFailed):
        Attempt(HTTP, {"url": server.url + "/${day}?t=${token}&secret=${word}"}, CONTEXT, interpolate=True).run()
    assert log == [f"GET {server.url}/2030-01-02?t=***&secret=***", "The reply has status 404"]
