"""Fills an app through the OpenAPI, as its owners would."""

import pytest

NIGHTLY = {"timeExpressionType": "CRON", "timeExpression": "0 0 2 1 1 ? 2099"}

versions = pytest.mark.parametrize("server", ["4.3.9", "5.0.1", "5.1.0", "5.1.1"], indirect=True)


class App:
    def __init__(self, client):
        self.client = client

    def job(self, **fields):
        job = {"jobName": "work", "processorInfo": "demo.Work", "appId": self.client.app_id}
        job |= {"timeExpressionType": "WORKFLOW", "executeType": "STANDALONE", "processorType": "BUILT_IN"}
        return self.client.call("saveJob", job | fields)

    def workflow(self, *nodes, edges=(), **fields):
        """A node is a job's id or a dict of fields; an edge is two places in `nodes`, and maybe a property."""
        base = {"appId": self.client.app_id, "type": 1}
        requests = [base | (node if isinstance(node, dict) else {"jobId": node}) for node in nodes]
        ids = [node["id"] for node in self.client.call("addWorkflowNode", requests)]
        dag = {
            "nodes": [{"nodeId": node_id} for node_id in ids],
            "edges": [{"from": ids[a], "to": ids[b], "property": next(iter(rest), None)} for a, b, *rest in edges],
        }
        workflow = {"appId": self.client.app_id, "wfName": "flow", "timeExpressionType": "API", "dag": dag}
        return self.client.call("saveWorkflow", workflow | fields)

    def graph(self, workflow_id):
        return self.client.workflow(workflow_id)["peworkflowDAG"]
