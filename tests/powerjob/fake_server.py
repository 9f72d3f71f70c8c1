"""A PowerJob server on loopback, with one Java worker's worth of behaviour.

It follows OpenAPIController, WorkflowService, WorkflowInstanceManager and JobServiceImpl of 4.3.9 to 5.1.1, quirks
included. A job's params are steps joined by ";": `sleep=MS`, `fail`, `echo=KEY`, or `KEY=VALUE` to append.
"""

import hashlib
import itertools
import json
import threading
import time
import uuid
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote
from zoneinfo import ZoneInfo

APP, APP_ID, PASSWORD = "orders", 3, "s3cr:et/pw&1"
CONSOLE = {"console_user": "ADMIN", "console_password": "console-pw-1"}

CODES = {
    "timeExpressionType": {
        "API": 1,
        "CRON": 2,
        "FIXED_RATE": 3,
        "FIXED_DELAY": 4,
        "WORKFLOW": 5,
        "DAILY_TIME_INTERVAL": 11,
    },
    "executeType": {"STANDALONE": 1, "BROADCAST": 2, "MAP_REDUCE": 3, "MAP": 4},
    "processorType": {"BUILT_IN": 1, "SHELL": 2, "PYTHON": 3, "EXTERNAL": 4},
    "dispatchStrategy": {None: 1, "HEALTH_FIRST": 1, "RANDOM": 2, "SPECIFY": 11},
}
JOB_FIELDS = {
    **dict.fromkeys(["jobName", "jobDescription", "appId", "jobParams", "timeExpression", "processorInfo"]),
    **dict.fromkeys(["designatedWorkers", "extra", "dispatchStrategyConfig", "tag"]),
    **dict.fromkeys(["maxInstanceNum", "instanceTimeLimit", "instanceRetryNum", "taskRetryNum", "maxWorkerCount"], 0),
    **dict.fromkeys(["minCpuCores", "minMemorySpace", "minDiskSpace"], 0.0),
    "concurrency": 5,
}
NODE_FIELDS = {"jobId": None, "nodeName": None, "nodeParams": None, "enable": True, "skipWhenFailed": False}
LEFTOVERS = dict.fromkeys(["instanceId", "status", "result", "disableByControlNode", "startTime", "finishedTime"])
STAMPS = dict.fromkeys(["gmtCreate", "gmtModified"], "2026-01-05T03:00:00.000+00:00")


class Refusal(Exception):
    """Becomes HTTP 200 with "success": false, as every exception does in PowerJob."""


class FakePowerJob:
    def __init__(self, version="5.1.1"):
        self.version, self.password = version, PASSWORD
        self.zone, self.zone_name, self.ahead = "Asia/Shanghai", "China Standard Time", 0
        self.jobs, self.workflows, self.nodes, self.runs = {}, {}, {}, {}
        self.instances = {}
        """Of jobs that were started on their own."""
        self.workers, self.fire_times = [], {}
        """As the console lists them. A test gives the next fire times of each cron expression that it uses."""
        self.tokens, self.calls = set(), []
        self.faults = {}
        """By method: "refuse" it, answer "502" without running it, or run it and "drop" the answer. Used once."""
        self._ids = {kind: itertools.count(1) for kind in ("job", "workflow", "node")}
        self._run_ids = itertools.count(2**59 + 1, 64)
        self._lock = threading.Lock()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.fake = self
        self.port = self._http.server_port

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def uri(self, password=PASSWORD, console=True):
        extras = "&".join(f"{key}={value}" for key, value in CONSOLE.items()) if console else ""
        return f"powerjob://{APP}:{quote(password, safe='')}@127.0.0.1:{self.port}?{extras}"

    def answer(self, path, headers, request):
        """The status, the headers and the body."""
        name = path.removeprefix("/openApi").strip("/").replace("/", "_")
        with self._lock:
            self.calls.append(name)
            if not hasattr(self, f"do_{name}") or (name == "authApp" and self.version < "5.1"):
                return 404, {}, {"status": 404, "error": "Not Found", "path": path}
            fault = self.faults.pop(name, None)
            if fault == "502":
                return 502, {}, "Bad Gateway"
            passed = {}
            if self.version >= "5.1" and path.startswith("/openApi") and name not in ("authApp", "assert"):
                known = headers["X-POWERJOB-ACCESS-TOKEN"] in self.tokens and headers["X-POWERJOB-APP-ID"] == str(
                    APP_ID
                )
                passed = {"X-POWERJOB-AUTH-PASSED": str(known).lower()}
                if not known:
                    return 200, passed, {"success": False, "code": "-403", "message": "TOKEN_EXPIRED"}
            try:
                if fault == "refuse":
                    raise Refusal("CannotCreateTransactionException: Could not open JPA EntityManager")
                if self.version >= "5" and name.endswith(("_list", "_listWorker")):
                    self._check_console_user(headers)
                reply = {"success": True, "data": getattr(self, f"do_{name}")(request), "message": None}
            except Refusal as error:
                reply = {"success": False, "data": None, "message": str(error)}
            return None if fault == "drop" else (200, passed, json.loads(json.dumps(reply)))

    def _check_console_user(self, headers):
        if headers["PowerJwt" if self.version >= "5.1" else "Power_jwt"] != "jwt":
            raise Refusal("PowerJobAuthException: UserNotLoggedIn")
        if headers["AppId"] != str(APP_ID):
            raise Refusal("PowerJobException: Permission denied!")

    def do_assert(self, form):
        if (form["appName"], form.get("password")) != (APP, self.password):
            raise Refusal("PowerJobException: password error!")
        return APP_ID

    def do_authApp(self, body):
        digest = hashlib.md5(self.password.encode("ascii", "replace")).hexdigest()  # As Java does in the C locale.
        expected = digest if body["encryptType"] == "md5" else self.password
        if (body["appName"], body["encryptedPassword"]) != (APP, expected):
            raise Refusal("INCORRECT_PASSWORD")
        self.tokens.add(token := uuid.uuid4().hex)
        return {"appId": APP_ID, "token": token, "extra": None}

    def do_auth_thirdPartyLoginDirect(self, body):
        if body["loginType"] != "PWJB" or list(json.loads(body["originParams"]).values()) != list(CONSOLE.values()):
            raise Refusal("password is incorrect")
        return {"jwtToken": "jwt"}

    def do_server_hello(self, _):
        now = time.time() + self.ahead
        reading = f"{datetime.fromtimestamp(now, ZoneInfo(self.zone)):%Y-%m-%d %H:%M:%S}"
        return {"serverTimeTs": int(now * 1000), "serverTime": reading, "serverTimeZone": self.zone_name}

    def _job(self, job_id):
        if int(job_id) not in self.jobs:
            raise Refusal(f"IllegalArgumentException: can't find job by jobId: {job_id}")
        return self.jobs[int(job_id)]

    def do_saveJob(self, body):
        for name in ("jobName", "appId", "processorInfo", "executeType", "processorType", "timeExpressionType"):
            if body.get(name) in (None, ""):
                raise Refusal(f"PowerJobException: {name} can't be empty")
        if body.get("alarmConfig") is not None and len(body["alarmConfig"]) < 3:
            raise Refusal("PowerJobException: illegal alarm config!")
        job = self._job(body["id"]) if body.get("id") else {"id": next(self._ids["job"]), **STAMPS}
        job |= {name: body.get(name, default) for name, default in JOB_FIELDS.items()}
        job |= {name: float(job[name]) for name in ("minCpuCores", "minMemorySpace", "minDiskSpace")}
        job["nextTriggerTime"] = int(time.time() * 1000) if body.get("timeExpression") else None
        job |= {name: codes[body.get(name)] for name, codes in CODES.items()}
        job |= {"status": 1 if body.get("enable", True) else 2, "lifecycle": json.dumps(body.get("lifeCycle") or {})}
        for name in ("alarmConfig", "logConfig", "advancedRuntimeConfig"):
            job[name] = job.get(name) if body.get(name) is None else body[name]
        users = body.get("notifyUserIds")
        job["notifyUserIds"] = job.get("notifyUserIds") if users is None else ",".join(map(str, users)) or None
        self.jobs[job["id"]] = job
        return job["id"]

    def do_fetchJob(self, form):
        return self._job(form["jobId"])

    def do_fetchAllJob(self, _):
        return list(self.jobs.values())

    def do_queryJob(self, body):
        return [job for job in self.jobs.values() if job["jobName"] == body["jobNameEq"]]

    def do_enableJob(self, form):
        self._job(form["jobId"])["status"] = 1

    def do_disableJob(self, form):
        self._job(form["jobId"])["status"] = 2

    def do_deleteJob(self, form):
        self._job(form["jobId"])["status"] = 99

    def _workflow(self, workflow_id):
        if int(workflow_id) not in self.workflows:
            raise Refusal(f"IllegalArgumentException: can't find workflow by id: {workflow_id}")
        return self.workflows[int(workflow_id)]

    def do_addWorkflowNode(self, body):
        for node in body:
            if node["type"] == 1 and self._job(node["jobId"])["status"] == 99:
                raise Refusal("PowerJobException: Illegal job node,specified job has been deleted")
            if node["type"] == 3:
                self._workflow(node["jobId"])
        saved = [
            {name: node.get(name, default) for name, default in NODE_FIELDS.items()}
            | {"id": next(self._ids["node"]), "type": node["type"], "workflowId": None}
            for node in body
        ]
        self.nodes |= {node["id"]: node for node in saved}
        return saved

    def do_saveWorkflow(self, body):
        workflow = self._workflow(body["id"]) if body.get("id") else {"id": next(self._ids["workflow"])}
        ids = [node["nodeId"] for node in body["dag"]["nodes"]]
        edges = [{"property": None, "enable": None} | edge for edge in body["dag"]["edges"]]
        if not ids or any(edge[end] not in ids for edge in edges for end in ("from", "to")):
            raise Refusal("PowerJobException: illegal DAG")
        if any(self.nodes[node_id]["workflowId"] not in (None, workflow["id"]) for node_id in ids):
            raise Refusal("PowerJobException: can't use another workflow's node")
        for node_id in ids:
            self.nodes[node_id]["workflowId"] = workflow["id"]
        for name in ("wfName", "wfDescription", "appId", "timeExpressionType", "timeExpression"):
            workflow[name] = body.get(name)
        life = body.get("lifeCycle")
        workflow |= {
            "gmtModified": _now(),
            "maxWfInstanceNum": body.get("maxWfInstanceNum", 1),
            "notifyUserIds": body.get("notifyUserIds") or None,
            "lifeCycle": workflow.get("lifeCycle") if life is None else {"start": None, "end": None} | life,
            "status": 1 if body.get("enable", True) else 2,
            "nextTriggerSetAt": time.time(),  # Only saving works out the next fire time; enabling does not.
            "graph": (ids, edges),
        }
        self.workflows[workflow["id"]] = workflow
        return workflow["id"]

    def _view(self, workflow, filled):
        ids, edges = workflow["graph"]
        nodes = [{"nodeId": node_id, "nodeType": 1, **dict.fromkeys(NODE_FIELDS), **LEFTOVERS} for node_id in ids]
        for node in nodes if filled else ():
            saved = self.nodes[node["nodeId"]]
            node |= {name: saved[name] for name in NODE_FIELDS} | {"nodeType": saved["type"]}
        view = {key: value for key, value in workflow.items() if key not in ("graph", "status", "nextTriggerSetAt")}
        return STAMPS | view | {"enable": workflow["status"] == 1, "peworkflowDAG": {"nodes": nodes, "edges": edges}}

    def do_fetchWorkflow(self, form):
        return self._view(self._workflow(form["workflowId"]), filled=True)

    def do_workflow_list(self, body):
        return _page([self._view(each, False) for each in self.workflows.values() if each["status"] != 99], body)

    def do_enableWorkflow(self, form):
        self._workflow(form["workflowId"]).update(status=1, gmtModified=_now())

    def do_disableWorkflow(self, form):
        self._workflow(form["workflowId"]).update(status=2, gmtModified=_now())

    def do_deleteWorkflow(self, form):
        self._workflow(form["workflowId"])["status"] = 99

    def do_runWorkflow(self, form):
        workflow = self._workflow(form["workflowId"])
        (node,) = (self.nodes[node_id] for node_id in workflow["graph"][0])
        params = node["nodeParams"] if (node["nodeParams"] or "").strip() else self.jobs[node["jobId"]]["jobParams"]
        steps = [step.partition("=")[::2] for step in (params or "").split(";")]
        run = {"wfInstanceId": next(self._run_ids), "workflowId": workflow["id"], "jobId": node["jobId"], "status": 2}
        run |= {"wfInitParams": form["initParams"], "wfContext": form["initParams"], "result": None, "params": params}
        run |= {"steps": steps, "due": time.time() + sum(int(ms) for step, ms in steps if step == "sleep") / 1000}
        run["actualTriggerTime"] = self.do_server_hello(None)["serverTime"]
        others = sum(self._run(each)["status"] == 2 for each in self.runs)
        if 0 < workflow["maxWfInstanceNum"] <= others:
            run |= {"status": 3, "result": "too many instances"}
        self.runs[run["wfInstanceId"]] = run
        return run["wfInstanceId"]

    def _run(self, run_id):
        if int(run_id) not in self.runs:
            raise Refusal(f"IllegalArgumentException: can't find workflow instance by wfInstanceId: {run_id}")
        run = self.runs[int(run_id)]
        if run["status"] == 2 and time.time() >= run["due"]:
            context, result, failed = json.loads(run["wfContext"]), f"did {run['params']}", False
            for step, value in run["steps"]:
                if step in ("fail", "echo"):
                    result, failed = (
                        ("" if value == "silently" else "boom", True) if step == "fail" else (context.get(value), False)
                    )
                    break
                if value and step != "sleep":
                    context[step] = value
            run |= {"status": 3 if failed else 4, "result": "middle job failed" if failed else result}
            run |= {"jobResult": result, "wfContext": json.dumps(context)}
        return run

    def do_fetchWfInstanceInfo(self, form):
        run = self._run(form["wfInstanceId"])
        node = {"instanceId": run["wfInstanceId"] + 1, "nodeParams": run["params"], "result": run.get("jobResult")}
        dag = {"nodes": [node], "edges": []}
        shown = ("wfInstanceId", "workflowId", "status", "wfInitParams", "wfContext", "result")
        return {name: run[name] for name in shown} | {"dag": json.dumps(dag)}

    def do_stopWfInstance(self, form):
        run = self._run(form["wfInstanceId"])
        if run["status"] != 2:
            raise Refusal("PowerJobException: workflow instance already stopped")
        run |= {"status": 10, "result": "stopped by user", "jobResult": "stopped by user"}

    def do_runJob(self, form):
        job = self._job(form["jobId"])
        instance = {"instanceId": next(self._run_ids), "jobId": job["id"], "jobParams": job["jobParams"]}
        instance |= {"instanceParams": form.get("instanceParams"), "status": 3, "result": None}
        instance["actualTriggerTime"] = self.do_server_hello(None)["serverTime"]
        params = instance["instanceParams"] or instance["jobParams"] or ""
        if not params.startswith("sleep="):
            instance |= (
                {"status": 4, "result": "boom"} if params == "fail" else {"status": 5, "result": f"did {params}"}
            )
        self.instances[instance["instanceId"]] = instance
        return instance["instanceId"]

    def do_fetchInstanceInfo(self, form):
        if int(form["instanceId"]) not in self.instances:
            raise Refusal(f"IllegalArgumentException: invalid instanceId: {form['instanceId']}")
        return self.instances[int(form["instanceId"])]

    def do_stopInstance(self, form):
        instance = self.do_fetchInstanceInfo(form)
        if instance["status"] != 3:
            raise Refusal("IllegalArgumentException: can't stop finished instance!")
        instance |= {"status": 10, "result": "stopped by user"}

    def do_queryInstance(self, body):
        if self.version < "5.1.1":  # Its parameter is an abstract class.
            raise Refusal("HttpMessageConversionException: Type definition error")
        runs = [run for run in self.runs.values() if run["jobId"] == body["jobIdEq"]]
        return _page(
            [{"wfInstanceId": run["wfInstanceId"], "instanceParams": run["wfInitParams"]} for run in runs], body
        )

    def do_wfInstance_list(self, body):
        runs = [run for run in reversed(self.runs.values()) if _matches(run, body, "workflowId", _RUN_STATUSES)]
        shown = ("wfInstanceId", "workflowId", "wfInitParams", "actualTriggerTime")
        return _page([{name: str(run[name]) for name in shown} | {"status": run["status"]} for run in runs], body)

    def do_instance_list(self, body):
        assert body["type"] == "NORMAL"
        newest_first = reversed(self.instances.values())
        return _page([each for each in newest_first if _matches(each, body, "jobId", _INSTANCE_STATUSES)], body)

    def do_system_listWorker(self, _):
        return self.workers

    def do_validate_timeExpression(self, query):
        return self.fire_times.get(query["timeExpression"], ["a remark in place of times"])


_RUN_STATUSES = {"WAITING": 1, "RUNNING": 2}
_INSTANCE_STATUSES = {"WAITING_DISPATCH": 1, "WAITING_WORKER_RECEIVE": 2, "RUNNING": 3}


def _matches(run, query, owner, statuses):
    return run["status"] == statuses[query["status"]] if "status" in query else run[owner] == query[owner]


def _now():
    return datetime.now(ZoneInfo("UTC")).isoformat(timespec="milliseconds")


def _page(items, query):
    index, size = query["index"], query["pageSize"]
    data = items[index * size : (index + 1) * size]
    return {
        "index": index,
        "pageSize": size,
        "totalPages": -(-len(items) // size),
        "totalItems": len(items),
        "data": data,
    }


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        data = self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()
        request = json.loads(data) if self.headers["Content-Type"] == "application/json" else dict(parse_qsl(data))
        path, _, query = self.path.partition("?")
        if answer := self.server.fake.answer(path, self.headers, request or dict(parse_qsl(query))):
            status, headers, reply = answer
            body = json.dumps(reply).encode()
            self.send_response(status)
            for name, value in {**headers, "Content-Length": str(len(body))}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    do_GET = do_POST

    def log_message(self, *_):
        pass
