"""Jobs for tests. Their parameters say what to do; see `builders.job`."""

import asyncio
import json
import os
import signal
import subprocess
import time
from pathlib import Path


def act(ctx):
    params = json.loads(ctx.job_params or "{}")
    params |= params.get("for", {}).get(ctx.workflow_context.get("item"), {})
    runs = 1
    if "journal" in params:
        journal = Path(params["journal"])
        with journal.open("a") as out:
            seen = {"context": dict(ctx.workflow_context), "upstream": dict(ctx.upstream), "pid": os.getpid()}
            out.write(json.dumps(seen | {"time": time.time(), "run_key": ctx.run_key}) + "\n")
        runs = len(journal.read_text().splitlines())
    for key, value in params.get("append", {}).items():
        ctx.append(key, value)
    for key, source in params.get("copy", {}).items():
        ctx.append(key, ctx.workflow_context[source])
    if "count" in params:
        ctx.append(params["count"], runs)
    if "progress" in params:
        ctx.progress(*params["progress"])
    if runs <= params.get("die", 0):
        os.kill(os.getpid(), signal.SIGKILL)
    if "spawn" in params:
        child = subprocess.Popen(["sleep", "600"])
        Path(params["spawn"]).write_text(str(child.pid))
        child.wait()
    while "until" in params and not Path(params["until"]).exists():
        time.sleep(0.02)
    time.sleep(params.get("sleep", 0))
    if params.get("skip"):
        from airflow.sdk.exceptions import AirflowSkipException

        raise AirflowSkipException("nothing to do")
    if runs <= params.get("fail", 0):
        raise RuntimeError(params.get("error", "on purpose"))
    return ctx.workflow_context[params["echo"]] if "echo" in params else params.get("result")


def fire_time(ctx):
    return f"{ctx.fire_time.isoformat()} {ctx.fire_time.timezone_name}"


def instance_params(ctx):
    return ctx.init_params


def variable(ctx):
    from airflow.sdk import Variable

    return Variable.get(ctx.job_params)


def variables_later(ctx):
    from airflow.sdk import Variable

    Path(ctx.job_params, "started").touch()
    while not Path(ctx.job_params, "gate").exists():
        time.sleep(0.02)
    return [Variable.get(name, "default") for name in ("schema", "no_such_variable")]


async def act_async(ctx):
    await asyncio.sleep(0)
    return act(ctx)
