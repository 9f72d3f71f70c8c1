"""Runs a job in a process of its own. Run as a module, this is that process."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any, Protocol

import cloudpickle

from powerdag_airflow.core import masking, processors
from powerdag_airflow.core.engine import calling
from powerdag_airflow.core.errors import JobFailed, JobSkipped, PowerDagError
from powerdag_airflow.core.job_context import JobContext
from powerdag_airflow.core.rules import Step


class Relay(Protocol):
    """Carries a job's questions to something that only this process can reach. It is pickled for the job's."""

    def install(self, ask: Callable[[Any], Any]) -> None:
        """Called in the job's process."""

    def answer(self, question: Any) -> Any: ...


def in_subprocess(step: Step, relay: Relay | None) -> calling.Function:
    # The job is loaded over there, unless it was given as a function, which may be a lambda or live in __main__.
    job = cloudpickle.dumps(step.function or (step.job.model_dump(mode="json") if step.job else {}, step.folders))

    assert step.job
    convert = calling.converter_of(step.job)

    def function(ctx: JobContext) -> Any:
        ours, theirs = Pipe()
        with ours:
            with theirs:
                command = [sys.executable, "-m", __name__, str(theirs.fileno())]
                process = subprocess.Popen(command, pass_fds=[theirs.fileno()], stdin=subprocess.DEVNULL)
            try:
                ctx.on_cancel(process.kill)
                ours.send(sys.path)
                ours.send(relay)
                ours.send_bytes(job)
                inputs = ctx.job_params, dict(ctx.workflow_context), ctx.upstream, ctx.run_key, ctx.fired, convert
                ours.send_bytes(cloudpickle.dumps((*inputs, ctx.init_params, ctx.declared)))
                while (message := ours.recv())[0] != "end":
                    if relay and message[0] == "question":
                        ours.send(_answer(relay, message[1]))
                    else:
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


def _answer(relay: Relay, question: Any) -> Any:
    try:
        return relay.answer(question)
    except Exception as error:
        return JobFailed(calling.failure_text(error))


class _Parent:
    """The pipe as the job's process sees it. Any of the job's threads may use it."""

    def __init__(self, pipe: Connection) -> None:
        self._pipe, self._lock = pipe, threading.RLock()
        self.received: SimpleQueue[bytes] = SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        try:
            while True:
                self.received.put(self._pipe.recv_bytes())
        finally:  # The parent has gone, or is done with us.
            os._exit(0)

    def receive(self) -> Any:
        return pickle.loads(self.received.get())

    def tell(self, *message: Any) -> None:
        with self._lock:
            self._pipe.send_bytes(cloudpickle.dumps(message))

    def ask(self, question: Any) -> Any:
        with self._lock:
            self.tell("question", question)
            answer = self.receive()
        if isinstance(answer, JobFailed):
            raise answer
        return answer


def _serve(parent: _Parent) -> None:
    from powerdag_airflow.core.model import Job

    sys.path[:] = parent.receive()
    relay = parent.receive()
    pickled = parent.received.get(), parent.received.get()
    if relay:
        relay.install(parent.ask)
    job, inputs = map(pickle.loads, pickled)  # Only now, since a module may ask a question as it is imported.
    params, context, upstream, key, fired, convert, init_params, declared = inputs
    ctx = JobContext(params, context, upstream, partial(parent.tell, "progress"), key, (), fired)
    ctx.init_params, ctx.declared = init_params, declared
    failure: type[PowerDagError] | None = None
    try:
        function = job if callable(job) else processors.load(Job.model_validate(job[0]), job[1])
        result = calling.call_to_the_end(function, ctx, 0, convert)
    except Exception as error:
        if not isinstance(error, PowerDagError):
            ctx.log.exception("The job failed")
        failure, result = JobSkipped if isinstance(error, JobSkipped) else JobFailed, calling.failure_text(error)
    sys.stdout.flush()
    parent.tell("end", failure, result, ctx.appended, masking.remembered())


if __name__ == "__main__":
    _serve(_Parent(Connection(int(sys.argv[1]))))
