"""The routes of Airflow that the gateway calls, over the simulated scheduler. DAGs, runs and reports are real."""

import json
import operator
from datetime import datetime, timezone
from urllib.parse import unquote

import httpx

from powerdag_airflow.core.errors import BadInput, NotFound
from powerdag_airflow.plugin import bodies, run_routes
from powerdag_airflow.runs import ending
from powerdag_airflow.runs.outline import text_of

USER, PASSWORD = "gateway", "its password"
PAGE = 3  # Airflow's operator may lower the size of a page.


def when(text):
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


class FakeAirflow:
    def __init__(self, simulation):
        self.simulation = simulation
        self.overrides = {}
        """By dag_id, fields that its listing has in place of the usual."""
        self.token, self.logins, self.requests = "first", 0, []
        self.fault = lambda request: None
        """May raise, or return a response."""

    @property
    def runs(self):
        return list(self.simulation.runs.values())

    def schedule(self, dag_id, due, run_id=None, init_params=None):
        run = self.simulation.trigger(dag_id, init_params, run_id or f"scheduled__{due}")
        run.due, run.start = when(due), None
        return run

    def begin(self, run):
        run.start = run.due.timestamp()
        self.simulation._start(run)

    def finish(self):
        for run in self.runs:
            if run.state == "queued":
                self.begin(run)
        self.simulation.run_until()

    def __call__(self, request):
        self.requests.append(request)
        if response := self.fault(request):
            return response
        body = json.loads(request.content or "{}")
        if request.url.path == "/auth/token":
            self.logins += 1
            right = body == {"username": USER, "password": PASSWORD}
            return httpx.Response(201 if right else 401, json={"access_token": self.token} if right else body)
        if request.headers["authorization"] != f"Bearer {self.token}":
            return httpx.Response(401, json={"detail": "Token Expired"})
        path = [unquote(part) for part in request.url.raw_path.decode().partition("?")[0].split("/")[1:]]
        try:
            answer = self._ours if path[0] == "powerdag" else self._core
            found = answer(request.method, path[3:], request.url.params, body)
        except BadInput as error:
            return httpx.Response(404 if isinstance(error, NotFound) else 400, json={"detail": str(error)})
        return httpx.Response(204) if found is None else httpx.Response(200, json=found)

    def _core(self, method, path, query, body):
        offset = int(query.get("offset", 0))
        match method, path:
            case "GET", []:
                wanted = {tag.lower() for tag in query.get_list("tags")}  # As MySQL compares them.
                dags = [self._dag(dag_id) for dag_id in sorted(self.simulation.versions)]
                dags = [dag for dag in dags if wanted <= {tag["name"].lower() for tag in dag["tags"]}]
                return {"dags": dags[offset : offset + PAGE], "total_entries": len(dags)}
            case "GET", [dag_id]:
                return self._dag(dag_id)
            case "GET", [dag_id, "dagRuns"]:
                runs = [run for run in self._due_within(query) if dag_id in ("~", run.dag_id)]
                runs = [run for run in runs if query.get("run_id_pattern", "") in run.run_id]
                return self._page([run for run in runs if query.get("state", run.state) == run.state], offset, PAGE)
            case "POST", ["~", "dagRuns", "list"]:
                runs = [run for run in self._due_within(body) if run.dag_id in (body["dag_ids"] or [run.dag_id])]
                runs = [run for run in runs if run.state in (body["states"] or [run.state])]
                runs.sort(key=lambda run: run.due, reverse=body["order_by"] == "-run_after")
                return self._page(runs, body["page_offset"], body["page_limit"])
            case "GET" | "PATCH", [dag_id, "dagRuns", run_id]:
                run = self.simulation.runs[dag_id, run_id]
                run.note = body.get("note", run.note)
                return self._run(run)
            case "POST", [dag_id, "dagRuns", run_id, "clear"]:
                self.simulation.clear(self.simulation.runs[dag_id, run_id])
                return {}
        raise AssertionError((method, path))

    def _ours(self, method, path, query, body):
        simulation = self.simulation
        run = simulation.runs[path[0], path[2]] if len(path) > 2 else None
        match method, path[1:]:
            case "GET", []:
                return {"outline": json.loads(text_of(simulation.versions[path[0]][-1]))}
            case "GET", ["runs"]:
                runs = self._due_within({"run_after_gte": query["since"], "run_after_lte": query["until"]})
                runs = [run for run in runs if run.dag_id == path[0]]
                runs = [run for run in runs if simulation.report(run).status == query["status"]]
                return {"runs": [{"runId": run.run_id} for run in runs]}
            case "POST", ["runs"]:
                asked = bodies.parse(run_routes.Start, json.dumps(body).encode())
                assert (path[0], asked.run_id) not in simulation.runs
                run = self.schedule(path[0], body["runAfter"], asked.run_id, asked.init_params)
                run.note = asked.note or ""
                return {"dagId": run.dag_id, "runId": run.run_id}
            case "GET", ["runs", _, "view"]:
                return {"outline": ending.reading(run).outline.data, "report": simulation.report(run).to_json()}
            case "POST", ["runs", _, "stop" | "retry" as action]:
                return getattr(simulation, action)(run)
            case "POST", ["runs", _, "nodes", node, "mark-success"]:
                return simulation.mark_success(run, [int(node)])
        raise AssertionError((method, path))

    def _dag(self, dag_id):
        dag = self.simulation.versions[dag_id][-1]
        usual = {"is_paused": False, "is_stale": False, "has_import_errors": False, "next_dagrun_run_after": None}
        own = {"dag_id": dag_id, "tags": [{"name": tag} for tag in dag.tags], "max_active_runs": dag.max_active_runs}
        return usual | own | self.overrides.get(dag_id, {})

    def _due_within(self, bounds):
        runs = self.runs
        for suffix, holds in (("gte", operator.ge), ("lte", operator.le), ("lt", operator.lt)):
            if bound := bounds.get(f"run_after_{suffix}"):
                runs = [run for run in runs if holds(run.due, when(bound))]
        return runs

    def _page(self, runs, offset, limit):
        return {"dag_runs": list(map(self._run, runs[offset : offset + limit])), "total_entries": len(runs)}

    def _run(self, run):
        due = run.due.astimezone(timezone.utc).isoformat().replace("+00:00", "Z")
        times = {"run_after": due, "start_date": run.start and due, "end_date": None}
        return {"dag_id": run.dag_id, "dag_run_id": run.run_id, "state": run.state, "note": run.note or None, **times}
