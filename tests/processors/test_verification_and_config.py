import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from powerdag_airflow import run
from powerdag_airflow.core.errors import BadInput, JobFailed
from tests.processors.support import CONFIG, VERIFICATION, Attempt


@pytest.mark.parametrize(
    ("params", "result"),
    [
        ("", r"EXECUTE_SUCCESSFULLY_[a-zA-Z0-9]{10}"),
        ({"mode": "other", "responseSize": 3}, r"EXECUTE_SUCCESSFULLY_\w{3}"),
        ({"mode": "timeout", "sleepMs": 1}, "AFTER_SLEEP_1"),
    ],
)
def test_verification_succeeds(params, result):
    assert re.fullmatch(result, Attempt(VERIFICATION, params).run())


@pytest.mark.parametrize(
    ("mode", "result"), [("ERROR", "EXECUTE_FAILED_FOR_TEST"), ("EXCEPTION", "exception for test")]
)
def test_verification_fails(mode, result):
    with pytest.raises(JobFailed, match=result):
        Attempt(VERIFICATION, {"mode": mode}).run()


def test_a_sleeping_verification_can_be_stopped():
    attempt = Attempt(VERIFICATION, {"mode": "TIMEOUT"})
    with ThreadPoolExecutor() as pool:
        running = pool.submit(attempt.run)
        attempt.ctx.cancel()
        assert "stopped" in str(running.exception(30))


def test_verification_fails_until_its_last_try(tmp_path, log):
    job = {"id": 1, "processorInfo": VERIFICATION, "jobParams": {"mode": "RETRY"}, "taskRetryNum": 2}
    (path := tmp_path / "flow.json").write_text(json.dumps({"jobs": [job], "nodes": [{"nodeId": 1, "jobId": 1}]}))
    assert run(path).result == "RETRY_SUCCESSFULLY!"
    assert re.findall(r"FAILED_UNTIL_LAST_RETRY_(\d)", "\n".join(log)) == ["0", "1"]


def test_sub_tasks_need_java_workers():
    with pytest.raises(BadInput, match='"runOn": "workers"'):
        Attempt(VERIFICATION, {"mode": "MR"}).check()


def test_a_config_is_written_to_its_file(tmp_path):
    path = tmp_path / "new" / "config.json"
    attempt = Attempt(CONFIG, {"config": {"名": 1, "gone": None}, "persistentFileName": str(path)})
    assert (attempt.check(), attempt.run(), path.read_text("utf-8")) == ([], "UPDATE_SUCCESS", '{"名":1}')


def test_a_config_that_goes_nowhere_or_is_missing():
    assert "nothing keeps" in Attempt(CONFIG, {"config": {"a": 1}}).check()[0]
    with pytest.raises(JobFailed, match="CONFIG_IS_NULL"):
        Attempt(CONFIG, {}).run()
