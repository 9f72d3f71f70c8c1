"""What `powerdag import` writes is found by its old ids, and reads as it did on the server."""

from tests.openapi.gateways import Client, gateway
from tests.powerjob.app import NIGHTLY
from tests.powerjob.conftest import app, powerdag, server  # noqa: F401


def test_imported_jobs_and_workflows_keep_their_ids_and_fields(fake, app, powerdag):  # noqa: F811
    fields = {"jobName": "对账", "jobParams": "a=1", "instanceRetryNum": 2, "maxInstanceNum": 3, "executeType": "MAP"}
    called, scheduled = app.job(timeExpressionType="API", **fields), app.job(**NIGHTLY)
    flow = app.workflow(called, {"jobId": app.job(), "nodeParams": "b=2"}, edges=[(0, 1)])
    powerdag("import", fake.simulation.folder, "--all")
    for name in ("seven", "eight"):
        fake.overrides[name] = {"tags": []}
    fake.simulation.add("powerdag", {"defaults": {}})  # Has the folder parsed.
    name = app.client.settings.app_name
    client = Client(gateway(fake, {name: "pw"})).log_in(name, "pw")

    assert [job["id"] for job in client.fetchAllJob()] == [called, scheduled]
    same = ["id", "processorInfo", "processorType", "timeExpressionType"]
    for job_id, keys in ((called, [*same, *fields]), (scheduled, [*same, "timeExpression"])):
        ours, theirs = client.fetchJob(jobId=job_id), app.client.job(job_id)
        assert {key: ours[key] for key in keys} == {key: theirs[key] for key in keys}
    graphs = client.fetchWorkflow(workflowId=flow)["peworkflowDAG"], app.graph(flow)
    ours, theirs = ([(each["nodeId"], each["jobId"], each.get("nodeParams")) for each in g["nodes"]] for g in graphs)
    assert ours == theirs
