import asyncio
import json
import sys

import pytest

from powerdag_airflow.core.errors import BadInput, JobFailed
from powerdag_airflow.core.processors import functions
from tests.processors.support import Attempt


def write(folder, **modules):
    for name, source in modules.items():
        path = folder / (name.replace("_slash_", "/") + ".py")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source, "utf-8")
    return folder


def test_two_folders_keep_their_own_modules_and_helpers(tmp_path):
    source = "import helper, lib.deep\ndef run(ctx):\n    from late import X\n    return helper.X, lib.deep.X, X"
    for name in ("a", "b 中文"):
        value = f"X = {name!r}"
        folder = write(tmp_path / name, jobs=source, helper=value, late=value, lib_slash_deep=value)
        assert Attempt("jobs:run", folders=[folder]).run() == (name, name, name)
    with pytest.raises(BadInput, match='no module "jobs"'):
        Attempt("jobs:run", folders=[tmp_path]).check()


def test_the_workflows_folder_comes_before_the_dags_folder(tmp_path, monkeypatch):
    write(tmp_path, pd_jobs="def run(ctx): return 'top'", pd_common="calls = []")
    team = write(tmp_path / "team", pd_jobs="import pd_common\ndef run(ctx): return 'team', pd_common")
    monkeypatch.syspath_prepend(tmp_path)
    assert Attempt("pd_jobs:run", folders=[tmp_path]).run() == "top"
    assert Attempt("pd_jobs:run", folders=[team, tmp_path]).run() == ("team", sys.modules["pd_common"])


def test_a_job_module_or_data_folder_named_like_a_library_does_not_hide_it(tmp_path):
    (tmp_path / "pydantic").mkdir()
    write(tmp_path, email="import pydantic\nfrom email.utils import quote\ndef send(ctx): return pydantic.BaseModel")
    assert Attempt("email:send", folders=[tmp_path]).run().__name__ == "BaseModel"


def test_packages_relative_imports_and_async_functions(tmp_path):
    write(tmp_path, shop_slash___init__="X = 3", shop_slash_jobs="from . import X\nasync def run(ctx): return X")
    assert asyncio.run(Attempt("shop.jobs:run", folders=[tmp_path]).run()) == 3


def test_a_job_can_hand_its_functions_to_a_spawned_process(tmp_path):
    source = """
import multiprocessing
def double(n): return 2 * n
def run(ctx):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply_async(double, [21]).get(60)
"""
    assert Attempt("jobs:run", folders=[write(tmp_path, jobs=source)]).run() == 42


@pytest.mark.parametrize(
    "source",
    [
        "def run(ctx): pass",
        "from os import getcwd as run",
        "from os import *",
        "try:\n    run = print\nexcept OSError:\n    pass",
        "def __getattr__(name): return print",
        "globals()['run'] = print",
        "def setup():\n    global run\n    run = print",
        "\ufeffdef run(ctx):\r\n    pass\r\n",
    ],
)
def test_checking_accepts_what_may_exist_and_runs_no_code(tmp_path, source):
    assert Attempt("jobs:run", folders=[write(tmp_path, jobs=source + "\nraise SystemExit")]).check() == []


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("jobs:runn", 'does not define "runn"; did you mean "run"'),
        ("jobs:inner", 'does not define "inner"'),
        ("job:run", 'no module "job"'),
        ("jobs.py:run", 'without ".py"'),
        ("jobs.more:run", 'no module "jobs.more"'),
        ("json.nothing:run", 'no module "json.nothing"'),
        ("broken:run", r"broken\.py, line 2"),
    ],
)
def test_what_is_surely_missing_is_a_load_error(tmp_path, reference, message):
    write(tmp_path, jobs="def run(ctx):\n    inner = 1", broken="\ndef run(")
    with pytest.raises(BadInput, match=message):
        Attempt(reference, folders=[tmp_path]).check()


def test_an_edit_is_noticed(tmp_path):
    attempt = Attempt("jobs:run", folders=[write(tmp_path, jobs="def run(ctx): pass")])
    assert attempt.check() == []
    write(tmp_path, jobs="def renamed(ctx): pass")
    with pytest.raises(BadInput):
        attempt.check()


def test_a_name_that_is_no_function(tmp_path):
    with pytest.raises(JobFailed, match="not a function"):
        Attempt("jobs:run", folders=[write(tmp_path, jobs="run = 3")]).run()


def test_a_package_maps_a_java_class_to_a_function(tmp_path, monkeypatch, request):
    write(tmp_path, pd_acme="def bill(ctx): return 'billed ' + ctx.job_params")
    (info := tmp_path / "acme-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: acme\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[powerdag.processors]\ncom.acme.Bill = pd_acme:bill\n")
    monkeypatch.syspath_prepend(tmp_path)
    functions._entry_points.cache_clear()
    request.addfinalizer(functions._entry_points.cache_clear)
    assert Attempt("com.acme.Bill", "May").run() == "billed May"


def test_a_second_try_does_not_read_placeholders_in_values(tmp_path):
    write(tmp_path, jobs="def run(ctx): return ctx.job_params")
    attempt = Attempt("jobs:run", "${a}", {"a": "${b}", "b": "no"}, [tmp_path], interpolate=True)
    assert [attempt.run(), attempt.run()] == ["${b}", "${b}"]


def test_parameters_are_filled_in_only_on_request(tmp_path):
    write(tmp_path, jobs="def run(ctx): return ctx.job_params\nasync def later(ctx): return ctx.job_params")
    params, context = '{"a": "<${x}>", "b": {{ n }}, "c": ${x}}', {"x": 'say "hi"', "n": "3"}
    assert Attempt("jobs:run", params, context, [tmp_path]).run() == params
    filled = asyncio.run(Attempt("jobs:later", params, context, [tmp_path], interpolate=True).run())
    assert json.loads(filled) == {"a": '<say "hi">', "b": 3, "c": 'say "hi"'}
    for text, expected in [("${x}!", 'say "hi"!'), ("[to] ${x}", '[to] say "hi"')]:
        assert Attempt("jobs:run", text, context, [tmp_path], interpolate=True).run() == expected


def test_a_function_can_be_patched_after_it_has_run(tmp_path, monkeypatch):
    (tmp_path / "patched_jobs.py").write_text("def load(ctx):\n    return 'real'\n")
    attempt = Attempt("patched_jobs:load", folders=[tmp_path])
    assert attempt.run() == "real"
    monkeypatch.syspath_prepend(tmp_path)
    for stand_in in ("first", "second"):
        with monkeypatch.context() as patch:
            patch.setattr("patched_jobs.load", lambda ctx, result=stand_in: result)
            assert attempt.run() == stand_in
    assert attempt.run() == "real"
