"""Fails, with no Airflow running, when a new Airflow has changed something that internals/ relies on.

The first test reads our source, so a new import or call needs no line here. Something that we know only by its name, in
a string, needs a row in the second.
"""

import ast
import inspect
import pkgutil
from importlib.util import find_spec
from pathlib import Path

import pytest
from airflow.api_fastapi.execution_api.routes import execution_api_router
from airflow.sdk.execution_time import task_runner
from fastapi import FastAPI

from powerdag_airflow import internals
from powerdag_airflow.internals import database, middleware, trial_runs

MODULES = sorted(Path(internals.__file__).parent.glob("[!_]*.py"))


def found(expression, imported):
    """What a name or a dotted name stands for, if it starts with something of Airflow's."""
    if isinstance(expression, ast.Name):
        return imported.get(expression.id)
    if isinstance(expression, ast.Attribute) and (owner := found(expression.value, imported)) is not None:
        set_by_a_task = owner is task_runner and expression.attr == "SUPERVISOR_COMMS"
        return getattr(owner, expression.attr) if not set_by_a_task else None
    return None


def misuses(source):
    nodes = list(ast.walk(ast.parse(source)))
    imported = {
        name.asname or name.name: imported_name(node.module, name.name)
        for node in nodes
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "airflow"
        for name in node.names
    }
    for node in nodes:
        try:
            if isinstance(node, ast.Call) and callable(called := found(node.func, imported)):
                check_call(called, node)
            elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
                found(node, imported)
        except (AttributeError, TypeError) as error:
            yield f"line {node.lineno}: {error}"


def imported_name(module, name):
    try:
        return pkgutil.resolve_name(f"{module}:{name}")
    except AttributeError:
        return pkgutil.resolve_name(f"{module}.{name}:")


def check_call(called, call):
    keywords = {each.arg: None for each in call.keywords}
    spread = None in keywords or any(isinstance(each, ast.Starred) for each in call.args)
    if not spread and not (inspect.isclass(called) and issubclass(called, Exception)):
        inspect.signature(called).bind(*call.args, **keywords)


@pytest.mark.parametrize("module", MODULES, ids=lambda path: path.stem)
def test_what_we_import_is_there_and_takes_our_arguments(module):
    assert list(misuses(module.read_text())) == []


@pytest.mark.parametrize("use", ["DagRun.gone", "DagRun.find(gone=1)", "comms.GetVariable()"])
def test_that_check_sees_a_change(use):
    assert list(misuses(f"from airflow.models import DagRun\nfrom airflow.sdk.execution_time import comms\n{use}"))


ROUTES = "airflow.api_fastapi.core_api.routes.public"


@pytest.mark.parametrize(
    ("ours", "module", "text"),
    [
        ("admission", "airflow.dag_processing.dagbag", "def _get_relative_fileloc("),
        ("admission", "airflow.dag_processing.dagbag", "def bag_dag("),
        ("admission", "airflow.cli.cli_config", 'name="reserialize"'),
        ("backfills", "airflow.jobs.scheduler_job_runner", "list(DagRun.get_queued_dag_runs_to_set_running(session))"),
        ("bundles", "airflow.dag_processing.bundles.base", "self.base_dir ="),
        ("dag_processor", "airflow.cli.cli_config", 'name="dag-processor"'),
        ("dag_processor", "airflow.dag_processing.manager", 'os.environ["_AIRFLOW_PROCESS_CONTEXT"] = "server"'),
        ("dag_processor", "airflow.dag_processing.processor", "in iter_airflow_imports(file_path):"),
        ("dag_processor", "airflow.dag_processing.processor", "check_dag_file_stability(os.fspath(msg.file))"),
        ("dags", "airflow.models.dagrun", "def verify_integrity("),
        ("database", f"{ROUTES}.dag_run", f"def {database._CLEARS[0]}("),
        ("database", f"{ROUTES}.dag_run", f"def {database._CLEARS[1]}("),
        ("database", f"{ROUTES}.task_instances", f"def {database._CLEARS[2]}("),
        ("new_runs", "airflow.models.dagrun", '__tablename__ = "dag_run"'),
        ("new_runs", "airflow.models.backfill", '__tablename__ = "backfill_dag_run"'),
        ("new_runs", "airflow.models.backfill", "dag_run_conf=backfill.dag_run_conf"),
        ("new_runs", "airflow.settings", "expire_on_commit=False"),
        ("outbox", "airflow.cli.cli_config", '"--bundle-name"'),
        ("outbox", "airflow.sdk.execution_time.supervisor", '"_AIRFLOW_PROCESS_CONTEXT") == "server"'),
        ("outbox", "airflow.sdk.execution_time.task_runner", "_ti_context_from_server:"),
        ("permissions", "airflow.api_fastapi.auth.managers.base_auth_manager", "def is_authorized_dag("),
        ("relay", "airflow.settings", '"_AIRFLOW__REEXECUTED_PROCESS"'),
        ("run_events", "airflow.jobs.scheduler_job_runner", 'msg="timed_out"'),
        ("serving", "airflow.api_fastapi.auth.tokens", "def avalidated_claims("),
        ("trial_runs", "airflow.cli.commands.task_command", trial_runs.TEMPORARY_RUN),
        ("trial_runs", "airflow.models.dagrun", '"is_noop"'),
        ("watchdog", "airflow.jobs.scheduler_job_runner", 'job_type = "SchedulerJob"'),
        ("watchdog", "airflow.jobs.dag_processor_job_runner", 'job_type = "DagProcessorJob"'),
        ("worker", "airflow.sdk.execution_time.supervisor", '"exception_type"'),
        ("worker", "airflow.sdk.execution_time.task_runner", "\nSUPERVISOR_COMMS:"),
        ("worker", "airflow.cli.commands.task_command", '"AIRFLOW_TEST_MODE"'),
    ],
)
def test_airflow_still_has_what_we_know_by_name(ours, module, text):
    has_it = text in Path(find_spec(module).origin).read_text()
    assert has_it, f"internals/{ours}.py relies on {text} in {module}"


def test_the_state_store_is_where_the_middleware_listens():
    app = FastAPI()
    app.include_router(execution_api_router, prefix="/execution")
    ids = {"task_instance_id": "0" * 36, "key": middleware.KEY_PREFIX}
    for name in ("get_task_state_store", "set_task_state_store"):
        assert middleware._OURS.search(app.url_path_for(name, **ids))
