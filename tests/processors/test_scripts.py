import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from powerdag_airflow.core.errors import BadInput, JobFailed
from tests.airflow_stack import gone
from tests.processors.support import PYTHON, SHELL, Attempt, awkward_values, eventually

ROOT = __file__.rpartition("tests")[0]


def printed(result):
    return result.removeprefix("[INPUT]: ").removesuffix("\n;[ERROR]: ")


def pids_in(path, count):
    eventually(lambda: path.exists() and len(path.read_text().split()) >= count)
    return [int(pid) for pid in path.read_text().split()]


def test_the_result_is_powerjobs(log):
    assert Attempt(SHELL, r"printf 'a\r\nb'; echo 错 >&2").run() == "[INPUT]: a\nb\n;[ERROR]: 错\n"
    assert sorted(log[1:-1]) == ["a", "b", "错"]
    assert Attempt(PYTHON, "print('中文')").run() == "[INPUT]: 中文\n;[ERROR]: "
    assert Attempt(SHELL, "cat").run() == "[INPUT]: ;[ERROR]: "


def test_a_failure_keeps_its_output_and_appends():
    attempt = Attempt(SHELL, "powerdag_append seen 1; echo no >&2; exit 3")
    with pytest.raises(JobFailed, match=r"^\[INPUT\]: ;\[ERROR\]: no\n$"):
        attempt.run()
    assert attempt.ctx.appended == {"seen": "1"}


@pytest.mark.parametrize(("kind", "script"), [("SHELL", "echo old"), (3, "print('old')")])
def test_the_legacy_types_keep_their_script_in_processor_info(kind, script):
    assert printed(Attempt(script, "ignored", processorType=kind).run()) == "old"


def test_a_script_saved_on_windows_and_one_for_bash():
    assert printed(Attempt(SHELL, "\ufeff#!/bin/bash\r\na=(x y)\r\necho ${a[1]} $LINENO\r\n").run()) == "y 3"


def test_a_script_is_downloaded_and_never_run_in_part(serve):
    assert printed(Attempt(SHELL, serve(lambda _: (200, "echo fetched")).url + "/a.sh\n").run()) == "fetched"
    for reply, message in [((404, "echo no"), "404"), ((200, "echo no", {"Content-Length": "99"}), "broke off")]:
        with pytest.raises(JobFailed, match=message):
            Attempt(SHELL, serve(lambda _, reply=reply: reply).url).run()


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (Attempt(SHELL, " \n"), "empty"),
        (Attempt(PYTHON, "\nprint 'two'"), "line 2"),
        (Attempt(SHELL, "cat <<'END'\n${x}\nEND", interpolate=True), "quoted here-document"),
        (Attempt(PYTHON, "import os\nos.${x}()", interpolate=True), "should stand in a string"),
        (Attempt(SHELL, "http://127.0.0.1/a.sh", interpolate=True), "downloaded"),
    ],
)
def test_load_errors(attempt, message):
    with pytest.raises(BadInput, match=message):
        attempt.check()


def test_the_context_arrives_whole_and_leaves_path_alone():
    attempt = Attempt(SHELL, 'echo "$CTX_day|$PATH"; echo n=3 >> "$POWERDAG_APPEND"', {"day": "a b;c", "PATH": "x"})
    assert printed(attempt.run()) == f"a b;c|{os.environ['PATH']}"
    assert attempt.ctx.appended == {"n": "3"}


def test_values_of_any_size_and_content_go_both_ways():
    values = [r"D:\data\x", "", "x" * 1_000_000, *["y" * 30_000] * 90, *awkward_values(100, seed=1)]
    context = {f"k{index}": value for index, value in enumerate(values)}
    attempt = Attempt(SHELL, "".join(f'powerdag_append {key} "$CTX_{key}"\n' for key in context) + "env >&2", context)
    attempt.run()
    assert attempt.ctx.appended == context


def test_python_reads_any_key_and_appends_json():
    script = """
import json, os
context = json.load(open(os.environ["POWERDAG_CONTEXT"]))
with open(os.environ["POWERDAG_APPEND"], "a") as out:
    print(json.dumps({"copy": context["订单 号"], "list": [1, os.environ["CTX_a"]]}), file=out)
"""
    attempt = Attempt(PYTHON, script, {"订单 号": "a\0\nb", "a": "é"})
    attempt.run()
    assert attempt.ctx.appended == {"copy": "a\0\nb", "list": '[1,"é"]'}


def test_a_malformed_append_fails_the_job():
    with pytest.raises(JobFailed, match="key=value"):
        Attempt(SHELL, 'echo oops >> "$POWERDAG_APPEND"').run()


def test_secrets_are_not_inherited(monkeypatch):
    for name in ("AIRFLOW__CORE__FERNET_KEY", "AIRFLOW_CONN_DB", "AWS_SECRET_ACCESS_KEY", "DB_URL"):
        monkeypatch.setenv(name, "hunter2")
    monkeypatch.setenv("https_proxy", "http://me:hunter2@127.0.0.1:1")
    monkeypatch.setenv("JAVA_HOME", "/opt/java")
    monkeypatch.setenv("APP_REGION", "eu")
    monkeypatch.setenv("POWERDAG_SCRIPT_ENV", "OTHER, APP_*")
    result = Attempt(SHELL, "env").run()
    assert "hunter2" not in result
    assert "JAVA_HOME=/opt/java" in result
    assert "APP_REGION=eu" in result


def test_a_password_in_the_script_stays_out_of_its_log_and_error(log):
    with pytest.raises(JobFailed) as failure:
        Attempt(SHELL, 'set -x; DB_PASSWORD=hunter2; echo "using $DB_PASSWORD"; false').run()
    assert "using ***" in log
    assert "hunter2" not in f"{failure.value}{log}"


def test_without_the_opt_in_placeholders_stay_as_typed():
    assert printed(Attempt(SHELL, "echo '${x} {{ x }}'", {"x": "1"}).run()) == "${x} {{ x }}"


@pytest.mark.parametrize("first_line", ["", "#!/bin/bash"])
@pytest.mark.parametrize(
    "line",
    [
        "powerdag_append K [${K}]",
        'powerdag_append K "[{{ K }}]"',
        "powerdag_append K '[${K}]'",
        'powerdag_append K "$(printf %s "[${K}]")"',
        'powerdag_append K "`printf %s [${K}]`"',
        'powerdag_append K "[${unset:-${K}}]"',
        "# it's ${missing}\n: $((1 << (2))) \\' \"'\" $#; powerdag_append K [${K}]",
        'v=$(cat <<END\n[${K}]\nEND\n); powerdag_append K "$v"',
        "cat <<-'A' <<B\n\tit's\n\tA\n\"\nB\npowerdag_append K [${K}]",
    ],
)
def test_a_value_stays_one_value_in_a_shell(first_line, line):
    context = {f"k{index}": value for index, value in enumerate(awkward_values(30, seed=2))}
    script = "\n".join([first_line, *(line.replace(" K ", f" {k} ").replace("{K}", f"{{{k}}}") for k in context)])
    attempt = Attempt(SHELL, script, context, interpolate=True)
    attempt.run()
    assert attempt.ctx.appended == {key: f"[{value}]" for key, value in context.items()}


def test_arithmetic_takes_only_numbers(tmp_path):
    assert printed(Attempt(SHELL, "echo $((${n} + 1))", {"n": "09"}, interpolate=True).run()) == "10"
    for script in ("echo $((${n} + 1))", "#!/bin/bash\n[[ ${n} -gt 1 ]]", "#!/bin/bash\nm=${n}; echo $((m))"):
        with pytest.raises(JobFailed, match="arithmetic"):
            Attempt(SHELL, script, {"n": f"a[$(touch {tmp_path}/ran)]"}, interpolate=True).run()
    assert not (tmp_path / "ran").exists()


def test_a_missing_key_fails_before_the_script_starts(tmp_path):
    with pytest.raises(JobFailed, match='no "folder"'):
        Attempt(SHELL, f"touch {tmp_path}/ran; ls {tmp_path}/${{folder}}", interpolate=True).run()
    assert not (tmp_path / "ran").exists()


def test_a_value_handed_to_another_interpreter_gets_a_warning():
    assert "may read it as code" in Attempt(SHELL, 'sh -c "echo ${x}"', interpolate=True).check()[0]


def test_a_value_stays_a_string_in_python():
    values = [*awkward_values(40, seed=3), "__powerdag_0__"]
    context = {f"k{index}": value for index, value in enumerate(values)}
    rows = ",".join("[${K}, '${K}', r'${K}', f'{1}${K}'[1:]]".replace("K", key) for key in context)
    result = Attempt(
        PYTHON, f"import json # ${{missing}}\nprint(json.dumps([{rows}]))", context, interpolate=True
    ).run()
    assert json.loads(printed(result)) == [[value] * 4 for value in values]


def test_cancelling_ends_the_whole_tree(tmp_path):
    pids = tmp_path / "pids"
    script = f"""
echo $$ >> {pids}
sleep 600 & echo $! >> {pids}
(trap '' TERM; env -i sleep 600 & echo $! >> {pids})
({sys.executable} -c 'import os, time; os.setsid(); print(os.getpid(), flush=True); time.sleep(600)' >> {pids} &)
sleep 600
touch {tmp_path}/went_on
"""
    attempt = Attempt(SHELL, script)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(attempt.run)
        try:
            started = pids_in(pids, 4)
        finally:
            attempt.ctx.cancel()
        assert all(map(gone, started))
        assert "stopped" in str(running.exception(30))
    assert not (tmp_path / "went_on").exists()


def test_a_script_dies_with_its_worker(tmp_path):
    script = f"sleep 600 & echo $$ $! > {tmp_path}/pids; wait"
    program = f"from tests.processors.support import *; Attempt(SHELL, {script!r}).run()"
    with subprocess.Popen([sys.executable, "-c", program], cwd=ROOT, env={**os.environ, "TMPDIR": tmp_path}) as worker:
        try:
            started = pids_in(tmp_path / "pids", 2)
        finally:
            worker.kill()
    eventually(lambda: all(map(gone, started)) and not list(tmp_path.glob("powerdag-*")))


def test_a_daemon_outlives_a_script_that_ends_by_itself():
    attempt = Attempt(SHELL, "sleep 600 >/dev/null 2>&1 & echo $!")
    daemon = psutil.Process(int(printed(attempt.run())))
    attempt.ctx.cancel()
    assert not gone(daemon.pid)
    daemon.kill()


@pytest.mark.parametrize("source", ["yes 'a line of output'", "cat /dev/zero"])
def test_gigabytes_of_output_take_little_memory(source):
    script = f"echo first; {source} | head -c 2000000000; echo; echo last"
    program = f"""
import resource
from tests.processors.support import *
resource.setrlimit(resource.RLIMIT_DATA, (300 << 20, 300 << 20))
print(Attempt(SHELL, {script!r}).run())
"""
    result = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True)
    assert result.startswith("[INPUT]: first\n")
    assert result.endswith("\nlast\n;[ERROR]: \n")
    assert "bytes left out]" in result
    assert len(result) < 300_000
