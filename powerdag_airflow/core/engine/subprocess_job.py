"""Runs a job in a process of its own. Run as a module, this is that process."""

import os
import subprocess
import sys
import threading
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

from powerdag_airflow.core import masking, processors
from powerdag_airflow.core.engine import calling
from powerdag_airflow.core.errors import JobFailed, JobSkipped, PowerDagError
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.rules import Step


def in_subprocess(step: Step) -> calling.Function:
    import cloudpickle

    # The job is loaded over there, unless it was given as a function, which may be a lambda or live in __main__.
    job = cloudpickle.dumps(step.function or (step.job.model_dump(mode="json") if step.job else {}, step.folders))

    def function(ctx: JobContext) -> Any:
        ours, theirs = Pipe()
        with ours:
            with theirs:
                command = [sys.executable, "-m", __name__, str(theirs.fileno())]
                process = subprocess.Popen(command, pass_fds=[theirs.fileno()], stdin=subprocess.DEVNULL)
            try:
                ctx.on_cancel(process.kill)
                ours.send(sys.path)
                ours.send_bytes(job)
                ours.send((ctx.job_params, dict(ctx.workflow_context), ctx.upstream, ctx.run_key, ctx.fired))
                while (message := ours.recv())[0] == "progress":
                    ctx.progress(*message[1:])
            except (EOFError, OSError):
                raise JobFailed(f"the job's process ended with status {process.wait()} and no result") from None
            finally:
                ours.close()
                process.wait()
        failure, result, appended, secrets = message[1:]
        masking.remember(secrets)
        for key, text in appended.items():
            ctx.append(key, text)
        if failure:
            raise failure(result)
        return result

    return function


def _serve(pipe: Connection) -> None:
    from powerdag_airflow.core.model import Job

    sys.path[:] = pipe.recv()
    job = pipe.recv()
    params, context, upstream, key, fired = pipe.recv()
    threading.Thread(target=_end_with_parent, args=[pipe], daemon=True).start()
    ctx = JobContext(params, context, upstream, lambda *progress: pipe.send(("progress", *progress)), key, (), fired)
    failure: type[PowerDagError] | None = None
    try:
        function = job if callable(job) else processors.load(Job.model_validate(job[0]), job[1])
        result = calling.call_to_the_end(function, ctx, 0)
    except Exception as error:
        if not isinstance(error, PowerDagError):
            ctx.log.exception("The job failed")
        failure, result = JobSkipped if isinstance(error, JobSkipped) else JobFailed, calling.failure_text(error)
    sys.stdout.flush()
    pipe.send(("end", failure, result, ctx.appended, masking.remembered()))


def _end_with_parent(pipe: Connection) -> None:
    pipe.poll(None)
    os._exit(0)


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
