import json
import os
import pty
import signal
from contextlib import suppress

import psutil
import pytest

from tests.airflow_stack import gone
from tests.builders import JOBS, bundle, decision, graph, job, nested, runs, statuses, workflow
from tests.waiting import until

SHELL = "tech.powerjob.official.processors.impl.script.ShellProcessor"


def test_json_output_holds_the_report_alone(folder):
    jobs = [{"id": 1, "processorInfo": "noisy:talk"}]
    folder.write("noisy.py", "import os\nprint('import')\ndef talk(ctx):\n print('a'); os.system('echo b'); return 1.5")
    done = folder.command("run", folder.write("f.json", workflow([job(1)], jobs=jobs)), "--json", "--init-params", "中")
    report = json.loads(done.stdout)
    assert (done.returncode, report["result"], report["context"]) == (0, 1.5, {"initParams": "中"})
    assert sorted(done.stderr.split()) == ["a", "b", "import"]


@pytest.mark.parametrize("command", ["check", "run", "graph"])
def test_airflow_is_not_loaded(folder, command):
    nodes = [decision(1, "true"), job(2), {"nodeId": 3, "jobId": 2, "nodeParams": "true"}]
    fields = {"timeExpressionType": "CRON", "timeExpression": "0 0 1 * * ?", "timezone": "UTC"}
    jobs = [*JOBS, {"id": 2, "processorInfo": SHELL}]
    path = folder.write("f.json", workflow(nodes, [(1, 3, "true"), (1, 2, "false")], jobs, **fields))
    done = folder.command(command, path, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.returncode == 0
    assert " airflow" not in done.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_ends_child_processes_and_leaves_a_report_to_resume(folder, number):
    first, pid = folder.path / "first", folder.path / "pid"
    path = folder.write("f.json", workflow([job(1, journal=first), job(2, spawn=pid)]))
    with folder.start("run", path, "--json") as process:
        child = psutil.Process(int(until(lambda: pid.exists() and pid.read_text(), "the job", pause=0.02)))
        process.send_signal(number)
        saved = process.communicate(timeout=60)[0]
    assert (process.returncode, statuses(json.loads(saved))) == (1, {1: "SUCCEED", 2: "STOPPED"})
    until(lambda: gone(child.pid), "its process to end", 10, 0.02)
    folder.write("f.json", workflow([job(1, journal=first), job(2)]))
    assert folder.command("run", path, "--resume", folder.write("saved.txt", saved)).returncode == 0
    assert len(runs(first)) == 1


def test_a_failed_node_in_a_child_can_be_marked(folder):
    path = folder.write("f.json", bundle(graph([nested(4, 2)]), graph([job(2, fail=1), job(3, result="past")])))
    failed = folder.command("run", path, "--report", "saved.txt")
    assert (failed.returncode, "--resume saved.txt" in failed.stderr) == (1, True)
    assert folder.command("run", path, "--resume", "saved.txt", "--mark-success", "4/3").returncode == 2
    done = folder.command("run", path, "--resume", "saved.txt", "--mark-success", "4/2", "--json")
    assert json.loads(done.stdout)["result"] == "past"


def test_a_resume_is_refused_once_the_failed_node_is_deleted(folder):
    path = folder.write("f.json", workflow([job(1), job(2, {"nodeName": "Breaks"}, fail=1)]))
    folder.command("run", path, "--report", "saved.txt")
    done = folder.command("run", folder.write("f.json", workflow([job(1)])), "--resume", "saved.txt")
    assert (done.returncode, "node 2 (Breaks) is FAILED in that run" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("args", "says"),
    [
        (["run", "missing.json"], "cannot be read"),
        (["check", "missing"], "cannot be read"),
        (["run", "f.json"], "choose with --workflow"),
        (["run", "f.json", "--workflow", "9"], "no workflow 9"),
        (["run", "f.json", "--resume", "f.json"], "not a run report"),
    ],
)
def test_bad_arguments(folder, args, says):
    folder.write("f.json", bundle(graph([job(1)]), graph([job(1)])))
    done = folder.command(*args)
    assert (done.returncode, says in done.stderr) == (2, True)


def test_a_terminal_shows_progress_and_then_the_critical_path(folder):
    gate = folder.path / "gate"
    nodes = [job(1, {"nodeName": "[b]slow\x1b]0;"}, progress=[0.5, "half way"], until=gate), job(2), job(3)]
    ours, theirs = pty.openpty()
    path = folder.write("f.json", workflow(nodes, [(1, 3), (2, 3)]))
    with folder.start("run", path, stdout=theirs, env=os.environ | {"TERM": "xterm", "COLUMNS": "120"}):
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # The terminal closes with the process.
            while chunk := os.read(ours, 65536):
                shown += chunk
                if b"half way" in shown or len(shown) > 100_000:
                    gate.touch()
    os.close(ours)
    assert b"half way" in shown
    assert b"Critical path (*): [b]slow?]0; -> node_3" in shown


@pytest.mark.parametrize(
    ("form", "lines"),
    [
        ("mermaid", ['node_1{"a #34;b#34;#93;"}', "node_1 -->|true| node_2"]),
        ("dot", ['node_1 [label="a \\"b\\"]", shape=diamond]', 'node_1 -> node_3 [label="false"]']),
    ],
)
def test_graph_keeps_names_as_text(folder, form, lines):
    nodes = [decision(1, "true", nodeName='a "b"]'), job(2), job(3)]
    path = folder.write("f.json", workflow(nodes, [(1, 2, "TRUE"), (1, 3, "false")]))
    assert set(lines) <= set(map(str.strip, folder.command("graph", path, "--format", form).stdout.splitlines()))


def test_init_can_be_repeated_and_overwrites_nothing(folder):
    assert [folder.command("init", "my dags").returncode for _ in range(2)] == [0, 0]
    mine = folder.write("my dags/powerdag_loader.py", "mine = 1")
    assert (folder.command("init", "my dags").returncode, mine.read_text()) == (2, "mine = 1")


def test_chinese_names_in_an_ascii_locale(folder):
    path = folder.write("f.json", workflow([job(1, {"nodeName": "读"}, result="完")]))
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "\\u8bfb" in folder.command("run", path, env=ascii_only).stdout
    assert json.loads(folder.command("run", path, "--json", env=ascii_only).stdout)["result"] == "完"
