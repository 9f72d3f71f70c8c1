"""Every method of the real client jar, over a socket. tests/on_airflow has it with a real gateway and Airflow."""

import json

import pytest

from powerdag_airflow.powerjob.openapi import logins
from tests.builders import job
from tests.openapi.gateways import gateway, served
from tests.openapi.java_caller import JavaCaller, Refused, Thrown, versions
from tests.openapi.shop import PASSWORDS, workflow_file

pytestmark = pytest.mark.thorough

EDITS = {
    "saveJob": {},
    "saveWorkflow": {},
    **dict.fromkeys(("copyJob", "exportJob", "deleteJob", "enableJob", "disableJob"), 7),
    **dict.fromkeys(("copyWorkflow", "deleteWorkflow", "enableWorkflow", "disableWorkflow"), 3),
    "saveWorkflowNode": [{}],
}


class Watched:
    """Notes which methods were called."""

    def __init__(self, caller):
        self.caller, self.called = caller, set()

    def __getattr__(self, method):
        self.called.add(method)
        return getattr(self.caller, method)


@versions("4.3.6", "5.1.0", "5.1.2")
def test_the_client_reads_the_answer_to_each_of_its_methods(fake, tmp_path, version, clock):
    fake.simulation.add("nightly", workflow_file(3, [job(1, fail=9), job(2, result="完")]))
    with served(gateway(fake)) as standby, JavaCaller(tmp_path, version) as caller:
        client, methods = Watched(caller), set(caller.methods())
        with served(gateway(fake)) as first:
            with pytest.raises(Thrown, match="no app with this name and password"):
                client.logIn([first], "shop", "wrong")
            client.logIn([first, standby], "shop", PASSWORDS["shop"])
            done = client.runJob(7, "订单 a+b&c 🚚", 0)
        clock.now += logins.TOKEN_SECONDS + 1
        plain, flow = client.runJob(7), client.runWorkflow(3, '{"城市": "杭州"}', 0)
        assert len(fake.runs) == 3  # None was sent twice, though the gateway changed and the login expired.
        fake.finish()

        info = client.fetchInstanceInfo(done)
        assert (info["instanceId"], info["status"], info["instanceParams"]) == (done, 5, "订单 a+b&c 🚚")
        assert info["gmtCreate"] == info["expectedTriggerTime"]
        assert client.fetchInstanceInfo(plain)["result"] == "null"
        client.retryInstance(done)
        client.stopInstance(done)
        delayed = client.runJob(7, None, 60_000)
        client.cancelInstance(delayed)
        assert [client.fetchInstanceStatus(each) for each in (done, plain, delayed)] == [10, 5, 9]

        client.markWorkflowNodeAsSuccess(flow, 1)
        client.retryWorkflowInstance(flow)
        client.stopWorkflowInstance(flow)
        info = client.fetchWorkflowInstanceInfo(flow)
        assert (info["status"], json.loads(info["wfContext"])) == (10, {"城市": "杭州"})

        assert client.fetchJob(7)["jobName"] == "任务 7"
        assert client.fetchAllJob() == client.queryJob({"jobNameLike": "任务", "statusIn": [1]}) == [client.fetchJob(7)]
        [graph] = (value for key, value in client.fetchWorkflow(3).items() if key.lower() == "peworkflowdag")
        assert ([node["nodeId"] for node in graph["nodes"]], graph["edges"]) == ([1, 2], [{"from": 1, "to": 2}])
        if "queryInstanceInfo" in methods:
            page = client.queryInstanceInfo({"statusIn": [9], "gmtCreateGt": 1000})
            assert (page["totalItems"], page["data"][0]["instanceId"]) == (1, delayed)
        if version == "5.1.2":
            keyed = client.runJob({"jobId": 7, "outerKey": "订单", "extendValue": "x"})
            assert client.queryInstanceInfo({"outerKeyEq": "订单"})["data"][0]["instanceId"] == keyed

        with pytest.raises(Refused, match='app "shop" has no job 8'):
            client.runJob(8)
        for method in EDITS.keys() & methods:
            with pytest.raises(Refused, match="files in Airflow's dags folder"):
                getattr(client, method)(EDITS[method])
        assert methods - client.called <= {"close"}
