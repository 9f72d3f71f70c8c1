import json
import time
from datetime import datetime, timedelta, timezone
from types import SimpleNamespace

import pytest
from airflow.serialization.serialized_objects import DagSerialization

from powerdag_airflow import load
from powerdag_airflow.cli import cutover as command
from powerdag_airflow.core.errors import BadInput, PowerDagError
from powerdag_airflow.core.schedules import schedule_of
from powerdag_airflow.parsing.translator import translate
from powerdag_airflow.powerjob import cutover
from powerdag_airflow.powerjob.entries import Entry
from tests.powerjob.app import NIGHTLY, versions


@pytest.fixture(autouse=True)
def airflow_reads_at_once(monkeypatch):
    monkeypatch.setattr(command, "_wait_for_airflow", lambda entry, seconds: None)
    monkeypatch.setattr(cutover, "HANDOVER_SECONDS", 0)


@pytest.fixture(params=["workflow", "job"])
def moved(request, app, folder, powerdag):
    """An imported schedule. `on()` says whether it is on in PowerJob, and in the file."""
    if request.param == "job":
        job = app.job(**NIGHTLY)
        name, fetch = f"job_{job}_schedule", lambda: app.client.job(job)
    else:
        job = app.job()
        workflow = app.workflow(job, job, edges=[(0, 1)], notifyUserIds=[4], maxWfInstanceNum=3, **NIGHTLY)
        name, fetch = f"workflow_{workflow}", lambda: app.client.workflow(workflow)
    powerdag("import", folder, "--all")

    def on():
        return fetch().get("enable", fetch().get("status") == 1), folder.read(name)["enable"]

    return SimpleNamespace(name=name, path=folder.path(name), on=on, job=job, fetch=fetch)


@versions
def test_there_and_back(moved, folder, powerdag):
    files, theirs = folder.contents(), moved.fetch()
    assert moved.on() == (True, False)
    for _ in range(2):
        assert "2099-01-01T02:00:00+08:00" in powerdag("cutover", moved.path)
        assert moved.on() == (False, True)
    powerdag("import", folder, "--all")
    assert moved.on() == (False, True)
    for _ in range(2):
        powerdag("cutover", moved.path, "--back")
        assert moved.on() == (True, False)
    assert folder.contents() == files
    tidy = cutover.records.of_job if "status" in theirs else cutover.records.of_workflow
    assert tidy(moved.fetch()) == tidy(theirs)


@pytest.mark.parametrize("fault", ["refuse", "drop"])
@pytest.mark.parametrize("back", [[], ["--back"]])
def test_a_failure_at_any_call_never_leaves_it_on_in_both(server, moved, powerdag, monkeypatch, fault, back):
    def start():
        powerdag("cutover", moved.path, *([] if back else ["--back"]))
        server.calls.clear()

    start()
    powerdag("cutover", moved.path, *back)
    answer = server.answer
    for failing in range(len(server.calls)):
        start()

        def failing_answer(path, *rest, failing=failing):
            if len(server.calls) == failing:
                server.faults[path.removeprefix("/openApi").strip("/").replace("/", "_")] = fault
            return answer(path, *rest)

        with monkeypatch.context() as patch:
            patch.setattr(server, "answer", failing_answer)
            powerdag("cutover", moved.path, *back, status=1)
        assert moved.on() != (True, True)
        powerdag("cutover", moved.path, *back)
        assert moved.on() == (bool(back), not back)


def test_a_file_that_cannot_be_written(moved, powerdag, monkeypatch):
    def refuse(entry):
        raise BadInput("read-only")

    with monkeypatch.context() as patch:
        patch.setattr(Entry, "save", refuse)
        powerdag("cutover", moved.path, status=2)
    assert moved.on() == (True, False)
    powerdag("cutover", moved.path)
    monkeypatch.setattr(Entry, "save", refuse)
    powerdag("cutover", moved.path, "--back", status=2)
    assert moved.on() == (False, True)


def test_powerjob_stays_off_until_airflow_has_read_the_file(moved, powerdag, monkeypatch):
    def never(entry, seconds):
        raise PowerDagError("not yet")

    monkeypatch.setattr(command, "_wait_for_airflow", never)
    powerdag("cutover", moved.path)
    assert "still on in the file" in powerdag("cutover", moved.path, "--back", "--deployed", status=2)
    powerdag("cutover", moved.path, "--back", status=1)
    assert moved.on() == (False, False)
    powerdag("cutover", moved.path, "--back", "--deployed")
    assert moved.on() == (True, False)


def test_going_back_has_the_server_work_out_the_next_fire_time(server, app, folder, powerdag):
    workflow = server.workflows[app.workflow(app.job(), **NIGHTLY)]
    powerdag("import", folder, "--all")
    powerdag("cutover", folder.path("workflow_1"))
    left = time.time()
    powerdag("cutover", folder.path("workflow_1"), "--back")
    assert workflow["nextTriggerSetAt"] >= left


def test_a_workflow_that_does_not_load_stays_in_powerjob(moved, folder, powerdag):
    folder.edit(f"job_{moved.job}", runOn="airflow")
    assert "nothing here can run" in powerdag("cutover", moved.path, "--force", status=2)
    assert moved.on() == (True, False)


def test_a_stale_import_or_another_zone_needs_force(app, moved, folder, powerdag):
    app.job(id=moved.job, jobParams="new", **NIGHTLY)
    folder.edit(moved.name, timezone="UTC")
    printed = powerdag("cutover", moved.path, status=2)
    assert "has changed on the server" in printed and "has the time zone UTC" in printed
    assert moved.on() == (True, False)
    powerdag("cutover", moved.path, "--force")
    assert moved.on() == (False, True)


@pytest.mark.parametrize(
    ("cron", "ahead", "off_at", "on_at"),
    [
        ("0 0 * * * ?", 0, 0, 0),
        ("20 30 * * * ?", 0, 20, 20),
        ("0/10 * * * * ?", 0, 10, 40),
        ("50 30 * * * ?", 25, 50, 50),
    ],
)
def test_fire_times_that_powerjob_may_have_queued_are_left_to_it(
    server, app, folder, powerdag, monkeypatch, cron, ahead, off_at, on_at
):
    workflow = server.workflows[app.workflow(app.job(), timeExpressionType="CRON", timeExpression=cron)]
    powerdag("import", folder, "--all")
    server.ahead, clock = ahead, SimpleNamespace(now=0, off=None)

    def sleep(seconds):
        if workflow["status"] == 2 and clock.off is None:
            clock.off = clock.now
        clock.now += seconds

    start = datetime(2030, 1, 1, 0, 30, tzinfo=timezone.utc)
    monkeypatch.setattr(cutover, "time", SimpleNamespace(sleep=sleep))
    monkeypatch.setattr(cutover, "_now", lambda: start + timedelta(seconds=clock.now))
    powerdag("cutover", folder.path("workflow_1"))
    sleep(0)
    assert (int(clock.off), int(clock.now)) == (off_at, on_at)


@pytest.fixture
def beat(app, folder, powerdag):
    """`on()` says whether it is on in PowerJob, and for Airflow."""
    job = app.job(timeExpressionType="FIXED_RATE", timeExpression="5000")
    powerdag("import", folder, "--all")
    path = folder.path(f"job_{job}_schedule")
    return SimpleNamespace(path=path, on=lambda: (app.client.job(job)["status"] == 1, load(path).workflow.enabled))


def test_airflow_has_a_quick_beat_from_the_moment_that_powerjob_drops_it(beat, folder, powerdag, monkeypatch):
    files, seen = folder.contents(), []

    def wait(seconds):
        start = schedule_of(load(beat.path).workflow).next_after(datetime.now(timezone.utc))
        seen.append((beat.on(), round(start.timestamp() - time.time() - seconds, -1), translate(load(beat.path))))

    with monkeypatch.context() as patch:
        patch.setattr(cutover, "HANDOVER_SECONDS", 600)
        patch.setattr(cutover, "time", SimpleNamespace(sleep=wait))
        assert "Waiting" not in powerdag("cutover", beat.path)
    [(on_meanwhile, gap, dag_meanwhile)] = seen
    assert (on_meanwhile, gap, beat.on()) == ((True, True), 0, (False, True))
    # Another version of the DAG would start the beat anew.
    assert DagSerialization.to_dict(dag_meanwhile) == DagSerialization.to_dict(translate(load(beat.path)))
    powerdag("cutover", beat.path, "--back")
    assert (beat.on(), folder.contents()) == ((True, False), files)


@pytest.mark.parametrize("fault", ["refuse", "drop"])
def test_a_handover_that_fails_is_taken_back_and_can_be_finished(server, beat, powerdag, fault):
    server.faults["disableJob"] = fault
    powerdag("cutover", beat.path, status=1)
    assert not beat.on()[1]
    powerdag("cutover", beat.path)
    assert beat.on() == (False, True)


def test_a_handover_that_was_killed_lapses_and_can_be_finished(beat, folder, powerdag):
    link = json.loads(beat.path.read_text())["powerjob"] | {"leavingServer": True, "firesOnServer": False}
    for seconds_ago, on_here in ((5, True), (70, False)):
        link["firesHereFrom"] = int((time.time() - seconds_ago) * 1000)
        folder.edit("schedule", enable=True, powerjob=link)
        assert beat.on() == (True, on_here)
    assert "1 of 1" in powerdag("cutover", folder, "--all")
    assert beat.on() == (False, True)


@pytest.mark.parametrize("imported_again", [False, True])
def test_a_schedule_that_is_off_in_powerjob_stays_off(app, moved, folder, powerdag, imported_again):
    if "job" in moved.name:
        app.client.call("disableJob", jobId=moved.job)
    else:
        app.client.call("disableWorkflow", workflowId=1)
    if imported_again:
        assert "stays off here" in powerdag("import", folder, "--all")
    assert "so it stays off" in powerdag("cutover", moved.path)
    assert moved.on() == (False, False)
    folder.edit(moved.name, enable=True)
    powerdag("check", folder)


def test_a_saved_reply_whose_move_broke_off_can_be_finished(server, app, folder, powerdag):
    job = app.job()
    reply = app.client.workflow(app.workflow(job, **NIGHTLY)) | {"enable": False, "timezone": "Asia/Shanghai"}
    powerdag("import", folder, "--job", job)
    path = folder.write("saved_reply.json", reply)
    server.faults["disableWorkflow"] = "drop"
    powerdag("cutover", path, "--force", status=1)
    powerdag("cutover", path, "--force")
    assert folder.read("reply")["enable"] is True


def test_a_switch_that_powerjob_undoes_is_noticed(server, app, folder, powerdag, monkeypatch):
    app.workflow(app.job(), **NIGHTLY)
    powerdag("import", folder, "--all")
    monkeypatch.setattr(server, "do_disableWorkflow", lambda form: None)
    assert "on in PowerJob again" in powerdag("cutover", folder.path("workflow_1"), status=1)
    assert folder.read("workflow_1")["enable"] is False


def test_files_that_have_nothing_to_move(app, folder, powerdag):
    job = app.job()
    path = folder.write("mine.json", {"id": 1, "dag": {"nodes": [{"nodeId": 1, "jobId": job}]}, **NIGHTLY})
    assert "is not on the server" in powerdag("cutover", path, status=2)
    path.unlink()
    workflow = app.workflow(job)
    powerdag("import", folder, "--all")
    assert "holds no workflow" in powerdag("cutover", folder.path(f"job_{job}"), status=2)
    assert "no schedule to move" in powerdag("cutover", folder.path(f"workflow_{workflow}"), status=2)
    assert "no schedule on the server" in powerdag("cutover", folder.path(f"workflow_{workflow}"), "--back", status=2)


def test_switching_it_on_by_hand_is_refused_until_it_is_cut_over(moved, folder, powerdag):
    folder.edit(moved.name, enable=True)
    assert "PowerJob would fire this schedule too" in powerdag("check", folder, status=2)
    folder.edit(moved.name, enable=False)
    powerdag("cutover", moved.path)
    assert moved.on() == (False, True)
    powerdag("check", folder)


TWO_NIGHTS = {"timeExpressionType": "CRON", "timeExpression": "0 0 22-2 1-2 1 ? 2099"}


@pytest.fixture
def whole_app(server, app, folder, powerdag):
    """Three schedules that can move, and one that is off."""
    server.fire_times = {
        NIGHTLY["timeExpression"]: ["2099-01-01 02:00:00"],
        TWO_NIGHTS["timeExpression"]: ["2099-01-01 22:00:00", "2099-01-02 22:00:00"],
    }
    app.workflow(app.job(**TWO_NIGHTS), **NIGHTLY)
    app.job(timeExpressionType="FIXED_RATE", timeExpression="5000")
    app.job(enable=False, **NIGHTLY)
    powerdag("import", folder, "--all")

    def on():
        theirs = [*server.jobs.values(), *server.workflows.values()]
        names = ("job_1_schedule", "job_2_schedule", "job_3_schedule", "workflow_1")
        return sum(each["status"] == 1 for each in theirs), sum(folder.read(name)["enable"] for name in names)

    return on


@versions
def test_all_at_once_after_a_dry_run(whole_app, folder, powerdag):
    files = folder.contents()
    printed = powerdag("cutover", folder, "--all", "--dry-run")
    assert "2099-01-01 22:00:00, 2099-01-02 22:00:00; as in PowerJob" in printed and "3 of 3" in printed
    assert "2099-01-01 02:00:00; as in PowerJob" in powerdag("cutover", folder.path("workflow_1"), "--dry-run")
    assert "would stay off" in powerdag("cutover", folder.path("job_3_schedule"), "--dry-run")
    assert (whole_app(), folder.contents()) == ((3, 0), files)
    assert "3 of 3" in powerdag("cutover", folder, "--all")
    assert whole_app() == (0, 3)
    assert "0 of 0" in powerdag("cutover", folder, "--all")


def test_one_that_would_fire_at_other_times_stays_and_holds_up_no_other(whole_app, folder, powerdag):
    folder.edit("job_1_schedule", timeExpression="0 0 22 1-3 1 ? 2099")
    printed = powerdag("cutover", folder, "--all", status=1)
    assert "2099-01-03 22:00:00) than in PowerJob" in printed and "2 of 3" in printed
    assert whole_app() == (1, 2)
    powerdag("cutover", folder, "--all", "--force")
    assert whole_app() == (0, 3)


def test_a_schedule_that_powerjob_never_fired_is_not_started_with_the_rest(app, folder, powerdag):
    daily = '{"interval": 60, "startTimeOfDay": "09:00:00", "endTimeOfDay": "10:00:00"}'
    app.workflow(app.job(), timeExpressionType="DAILY_TIME_INTERVAL", timeExpression=daily)
    app.workflow(app.job(), **NIGHTLY)
    powerdag("import", folder, "--all")
    printed = powerdag("cutover", folder, "--all", status=1)
    assert "would start to fire" in printed and "in PowerJob (never)" in printed and "0 of 2" in printed


def test_a_move_of_all_that_broke_off_is_finished_by_the_next(server, whole_app, folder, powerdag):
    server.faults["disableWorkflow"] = "drop"
    assert "run the command again" in powerdag("cutover", folder, "--all", status=1)
    assert whole_app() == (0, 2)
    powerdag("cutover", folder, "--all")
    assert whole_app() == (0, 3)


def test_options_that_do_not_go_together(moved, folder, powerdag):
    assert "takes a folder" in powerdag("cutover", moved.path, "--all", status=2)
    assert "has no dry run" in powerdag("cutover", moved.path, "--back", "--dry-run", status=2)
    assert moved.on() == (True, False)
