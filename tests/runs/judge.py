"""Random workflows, and a judge of the rules that must hold of their runs whatever is done to them.

Each run of a job has a serial number. It returns it, appends it under a key of its own, and appends it under a key that
other jobs write too. So a report and a context tell exactly which runs they hold.
"""

import json
import threading
from dataclasses import dataclass

from airflow.sdk.exceptions import AirflowSkipException

from tests.builders import bundle, decision, graph, nested

CLASHING = ("a", "b")
JOBS = [{"id": n + 1, "processorInfo": "tests.runs.judge:act", "instanceRetryNum": n, "retryDelay": 0} for n in (0, 1)]


def act(ctx):
    return Judge.current.job_runs(ctx)


def random_graph(rng, path, children):
    """Each nested node gets a child of its own, so that a job's parameters can say where in the run it is."""
    size, nodes, edges = rng.randint(3, 4 if path else 8), [], []
    for n in range(1, size + 1):
        later, fields = range(n + 1, size + 1), {"enable": rng.random() > 0.1}
        if len(later) > 1 and rng.random() < 0.2:
            nodes.append(decision(n, rng.choice(["`true`", "`false`"]), language="jmespath", **fields))
            edges += zip((n, n), rng.sample(later, 2), ("true", "false"), strict=True)
            continue
        if len(path) < 2 and rng.random() < 0.2:
            children.append(None)
            number = len(children)
            children[number - 1] = random_graph(rng, (*path, n), children)
            nodes.append(nested(n, number + 1, execution=rng.choice(["tasks", "fused"]), **fields))
        else:
            kind = rng.choices(["plain", "flaky", "tolerated", "skips"], [6, 3, 1, 1])[0]
            params = {"path": [*path, n], "kind": kind, "clash": rng.choice(CLASHING), "version": 0}
            fields |= {"skipWhenFailed": kind == "tolerated", "jobId": rng.choice([1, 1, 2])}
            nodes.append({"nodeId": n, "nodeParams": params, **fields})
        edges += [(n, target) for target in later if rng.random() < 0.4]
    return graph(nodes, edges)


@dataclass
class JobRun:
    path: tuple
    version: int
    seen: dict


class Judge:
    current = None

    def __init__(self, rng, execution):
        Judge.current, self.rng, self.execution, children = self, rng, execution, []
        self.graphs = [random_graph(rng, (), children), *children]
        self.job_runs_by_serial, self.faults, self.lock = {}, [], threading.Lock()
        self.flaky = True
        self.finished = {}
        """The serial of each job that has succeeded, until a person asks for it to run again."""
        self.appends = {}
        """The keys that each level's context has had, until a person asks for their writer to run again."""
        self.saw_before = {}
        """For a job that was cleared after it succeeded, what it had seen."""

    @property
    def document(self):
        document = bundle(*self.graphs, jobs=JOBS, maxWfInstanceNum=0)
        document["workflows"][0]["execution"] = self.execution
        return document

    def graph_at(self, path):
        found = self.graphs[0]
        for node_id in path:
            found = self.graphs[self.node(found, node_id)["jobId"] - 1]
        return found

    @staticmethod
    def node(level, node_id):
        return next(node for node in level["nodes"] if node["nodeId"] == node_id)

    def is_above(self, upper, lower):
        """Whether the job or node at one path comes before the one at another."""
        depth = next((n for n, pair in enumerate(zip(upper, lower, strict=False)) if pair[0] != pair[1]), None)
        if depth is None:
            return False
        reached, edges = [upper[depth]], self.graph_at(upper[:depth])["edges"]
        for node_id in reached:
            reached += [edge["to"] for edge in edges if edge["from"] == node_id and edge["to"] not in reached]
        return lower[depth] in reached

    # What jobs do.

    def job_runs(self, ctx):
        params, seen = json.loads(ctx.job_params), dict(ctx.workflow_context)
        path = tuple(params["path"])
        with self.lock:
            serial = len(self.job_runs_by_serial) + 1
            self.job_runs_by_serial[serial] = JobRun(path, params["version"], seen)
            fails = self.flaky and params["kind"] == "flaky" and self.rng.random() < 0.5
            self.faults += [f"job {path}, run {serial}: {fault}" for fault in self._faults_of_start(path, seen)]
        ctx.append(f"run {serial}", "x" * (201 if serial % 2 else 1))
        ctx.append(params["clash"], serial)
        if params["kind"] == "skips":
            raise AirflowSkipException
        if fails or params["kind"] == "tolerated":
            raise RuntimeError("on purpose")
        return serial

    def _writers(self, context):
        return {int(key[4:]): self.job_runs_by_serial[int(key[4:])].path for key in context if key.startswith("run ")}

    def _faults_of_start(self, path, seen):
        if path in self.finished:
            yield "it had finished, and nobody asked for it again"
        for other, serial in self.finished.items():
            if (
                len(other) == len(path)
                and other[:-1] == path[:-1]
                and self.is_above(other, path)
                and f"run {serial}" not in seen
            ):
                yield f"it does not see its ancestor {other}"
        if before := self.saw_before.get(path):
            then, now = (
                {serial for serial, by in self._writers(context).items() if by != path and not self.is_above(by, path)}
                for context in (before, seen)
            )
            if then != now:
                yield f"it was cleared, and sees {now} of other branches in place of {then}"
        yield from self._faults_of_clashes(seen)

    def _faults_of_clashes(self, context):
        writers = self._writers(context)
        for key in () if self.has_new_edge else context.keys() & CLASHING:
            winner = self.job_runs_by_serial[int(context[key])].path
            if int(context[key]) not in writers:
                yield f"{key} is from run {context[key]}, whose other append is gone"
            for other in writers.values():
                same_key = self.node(self.graph_at(other[:-1]), other[-1])["nodeParams"]["clash"] == key
                if same_key and other[:-1] == winner[:-1] and self.is_above(winner, other):
                    yield f"{key} is from {winner}, and not from its descendant {other}"

    # What people do.

    def asks_again(self, paths, *, afresh=False):
        """For the nodes at these paths, with all that is inside them."""

        def covered(path):
            return any(path[: len(each)] == each for each in paths)

        for path in filter(covered, list(self.saw_before)):
            if afresh or len(path) > 1:
                del self.saw_before[path]
        for path in filter(covered, list(self.finished)):
            seen = self.job_runs_by_serial[self.finished.pop(path)].seen
            if len(path) == 1 and not afresh:
                self.saw_before[path] = seen
        for level, keys in self.appends.items():
            kept = {f"run {serial}" for serial, by in self._writers(keys).items() if not covered(by)}
            self.appends[level] = set() if level and covered(level) else kept

    def edits(self):
        """Changes a job, swaps a decision's sides, or adds an edge."""
        level = self.rng.choice(self.graphs)
        node = self.rng.choice(level["nodes"])
        if node.get("nodeType") == 2:
            for edge in (edge for edge in level["edges"] if edge["from"] == node["nodeId"]):
                edge["property"] = "true" if edge["property"] == "false" else "false"
        elif "nodeParams" in node and self.rng.random() < 0.6:
            node["nodeParams"]["version"] += 1
        elif node["nodeId"] < len(level["nodes"]):
            level["edges"].append(
                {"from": node["nodeId"], "to": self.rng.randint(node["nodeId"] + 1, len(level["nodes"]))}
            )
            self.saw_before.clear()
            self.has_new_edge = True

    # What must hold.

    def sees(self, report, path=()):
        assert self.faults == []
        appends = self.appends.setdefault(path, set())
        assert appends <= report.context.keys(), f"appends of {path} are lost"
        appends |= {key for key in report.context.keys() - report.initial_context.keys() if key.startswith("run ")}
        for node_id, node in report.nodes.items():
            here = (*path, node_id)
            if here in self.finished:
                assert (node.status, node.result) == ("SUCCEED", self.finished[here]), here
            elif node.child:
                self.sees(node.child, here)
            elif node.status == "SUCCEED" and isinstance(node.result, int):
                assert f"run {node.result}" in report.context
                self.finished[here] = node.result

    def accepts(self, report, fresh, path=()):
        """A run that has succeeded, against a fresh run of the file as it is now."""
        assert (report.status, list(self._faults_of_clashes(report.context))) == ("SUCCEED", [])
        for node_id, node in report.nodes.items():
            declared, marked = self.node(self.graph_at(path), node_id), node.result == "mark as successful node"
            if marked or self.lenient:
                self.lenient = True
            elif declared["enable"] or node.status != "CANCELED":
                assert node.status == fresh.nodes[node_id].status, (*path, node_id)
            if node.child and node.status == "SUCCEED" and not marked and fresh.nodes[node_id].child:
                self.accepts(node.child, fresh.nodes[node_id].child, (*path, node_id))
            elif isinstance(node.result, int) and not node.child and not self.lenient:
                assert self.job_runs_by_serial[node.result].version == declared["nodeParams"]["version"]

    has_new_edge = False
    """Appends from before it were made side by side, so no longer tell which node is above the other."""
    lenient = False
    """A mark can stand in for a job that would have skipped itself, so other nodes may then end otherwise."""
