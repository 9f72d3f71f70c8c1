from tests.powerjob.app import NIGHTLY, versions


@versions
def test_each_step_of_a_move_takes_its_tie_away(server, app, folder, powerdag):
    called = app.job(jobName="called", timeExpressionType="API")
    nightly = app.workflow(called, wfName="nightly", **NIGHTLY)
    server.workers = [
        {"address": "old:27777", "protocol": "AKKA", "status": 1},
        {"address": "gone:27777", "protocol": "HTTP", "status": 9999},
    ]
    instance = server.instances[app.client.call("runJob", jobId=called)]
    folder.root.mkdir()

    def ties():
        return powerdag("ties", folder, status=1)

    assert "job 1 (called) has no file" in ties() and "the DAG of job 1 (called) has no file" in ties()
    powerdag("import", folder, "--all")
    assert "has no file" not in ties() and "`powerdag cutover`:\n    workflow 1 (nightly)" in ties()
    powerdag("cutover", folder.path(f"workflow_{nightly}"))
    assert "cutover" not in ties() and "--run-on:\n    job 1 (called)\n" in ties()
    powerdag("import", folder, "--all", "--run-on", "workers", "--force")
    assert "--run-on" not in ties() and "old:27777, which must change from Akka" in ties() and "gone" not in ties()
    server.workers = []
    assert f"job 1 (called), last at {instance['actualTriggerTime']}" in ties()
    instance |= {"actualTriggerTime": "N/A", "status": 1}
    assert f"until they have:\n    run {instance['instanceId']} of job 1" in ties()
    instance |= {"actualTriggerTime": "2025-01-01 00:00:00", "status": 5}
    assert "no longer needs the server" in powerdag("ties", folder)


def test_changes_containers_broken_files_and_called_workflows(app, folder, powerdag):
    job = app.job()
    workflow = app.workflow(job)
    powerdag("import", folder, "--all")
    app.job(id=job, processorType="EXTERNAL", processorInfo="3#demo.Work")
    app.client.call("runWorkflow", workflowId=workflow, initParams="{}")
    folder.write("broken.json", {"nodes": [{"nodeId": 1, "jobId": 99}]})
    printed = powerdag("ties", folder, status=1)
    for line in ("has changed on the server", "class path:\n    job 1", "no job with id 99", "1 (flow), last at"):
        assert line in printed


def test_bad_arguments(server, folder, powerdag):
    assert "is not a folder" in powerdag("ties", folder, status=2)
    assert "--hours" in powerdag("ties", folder.root.parent, "--hours", "nan", status=2)
