"""Short ways to write the workflows that these tests use."""


def job(node_id, name, **fields):
    return {"nodeId": node_id, "jobId": node_id, "nodeName": name, **fields}


def decision(node_id, name, script, **fields):
    return {"nodeId": node_id, "nodeType": 2, "nodeName": name, "nodeParams": script, **fields}


def nested(node_id, name, workflow_id, **fields):
    return {"nodeId": node_id, "nodeType": 3, "jobId": workflow_id, "nodeName": name, **fields}


def workflow(nodes, edges="", scripts=None, **fields):
    """Edges are written "1>2 2>3:true". Each job node gets a shell job, from `scripts` by node id."""
    declared = []
    for edge in edges.split():
        ends, _, side = edge.partition(":")
        source, target = map(int, ends.split(">"))
        declared.append({"from": source, "to": target, **({"property": side} if side else {})})
    ids = sorted({node["jobId"] for node in nodes if "nodeType" not in node})
    jobs = [{"id": each, "processorType": "SHELL", "processorInfo": (scripts or {}).get(each, "true")} for each in ids]
    return {**fields, "peWorkflowDAG": {"nodes": nodes, "edges": declared}, "jobs": jobs}
