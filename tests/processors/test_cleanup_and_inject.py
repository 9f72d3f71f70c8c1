import os
import re
import time

import pytest

from powerdag_airflow.core.errors import BadInput, JobFailed
from tests.processors.support import CLEANUP, INJECT, Attempt


def aged(path, hours):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    os.utime(path, (time.time() - hours * 3600,) * 2)
    return path


def rules(folder, **fields):
    return [{"dirPath": str(folder), "filePattern": r".*\.log", "retentionTime": 24, **fields}]


def test_clean_up_is_off_until_enabled(tmp_path):
    old = aged(tmp_path / "a.log", 99)
    assert "POWERDAG_ENABLE_FILE_CLEANUP" in Attempt(CLEANUP, rules(tmp_path)).check()[0]
    with pytest.raises(JobFailed, match="not enabled"):
        Attempt(CLEANUP, rules(tmp_path)).run()
    assert old.exists()


def test_clean_up_deletes_only_old_matching_files_inside_its_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("POWERDAG_ENABLE_FILE_CLEANUP", "true")
    logs = tmp_path / "logs"
    doomed = [aged(logs / "a.log", 23.5), aged(logs / "deep.log" / "中 文.log", 99)]
    kept = [aged(logs / "b.log", 22.9), aged(logs / "a.log.gz", 99), aged(tmp_path / "outside" / "c.log", 99)]
    (logs / "link").symlink_to(tmp_path / "outside")
    result = Attempt(CLEANUP, rules(tmp_path / "missing") + rules(logs)).run()
    assert re.fullmatch(r"cost:[\d.]+ ms,clean:2", result)
    assert [path for path in doomed + kept if path.exists()] == kept


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"retentionTime": None}, "retentionTime"),
        ({"retentionTime": -1}, "retentionTime"),
        ({"retentionTime": False}, "retentionTime"),
        ({"dirPath": "logs"}, "absolute"),
        ({"filePattern": "*.log"}, r"write \.\*"),
        ({"filePattern": "[a-z&&[^x]]+"}, "set inside a set"),
        ({"filePattern": r"\p{Alpha}+"}, "not a regular expression"),
    ],
)
def test_clean_up_load_errors(tmp_path, fields, message):
    with pytest.raises(BadInput, match=message):
        Attempt(CLEANUP, rules(tmp_path, **fields)).check()


def test_injection_stores_text_as_it_is_and_the_rest_as_json():
    attempt = Attempt(INJECT, r'{"path": "D:\\data\\x", "sum": 1.10, "on": true, "o": {"a": [null]}, "t": "${x}"}')
    assert attempt.run() is None
    assert attempt.ctx.appended == {"path": r"D:\data\x", "sum": "1.10", "on": "true", "o": '{"a":[null]}', "t": "${x}"}


def test_clean_up_warns_that_one_hour_keeps_nothing(tmp_path):
    assert "deletes even new files" in Attempt(CLEANUP, rules(tmp_path, retentionTime=1)).check()[0]


def test_injection_from_powerjob_leaves_out_null_fields():
    attempt = Attempt(INJECT, {"cfg": {"a": None, "b": [None, {"c": None}]}, "top": None}, appId=1)
    attempt.run()
    assert attempt.ctx.appended == {"cfg": '{"b":[null,{}]}', "top": "null"}


def test_injection_from_other_keys():
    attempt = Attempt(
        INJECT, {"a": "${o.items.1}!", "b": ["${o.items.1}"]}, {"o": '{"items":[1,"\\""]}'}, interpolate=True
    )
    attempt.run()
    assert attempt.ctx.appended == {"a": '"!', "b": '["\\""]'}


@pytest.mark.parametrize("params", ["", "day=1", "[1]"])
def test_injection_needs_an_object(params):
    with pytest.raises(BadInput, match="parameters"):
        Attempt(INJECT, params).check()
