"""Has a task tell a Variable or connection that is missing from one that could not be read.

Airflow reports both as missing, so during an outage `Variable.get(name, default)` would go on with the default.
"""

import asyncio
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from airflow.sdk.exceptions import AirflowRuntimeError, AirflowSecretsBackendAccessDenied, ErrorType
from airflow.sdk.execution_time import comms

from powerdag_airflow.internals import worker

QUESTIONS = (comms.GetVariable, comms.GetConnection)
_MISSING = (ErrorType.VARIABLE_NOT_FOUND, ErrorType.CONNECTION_NOT_FOUND)


class Unanswered(AirflowSecretsBackendAccessDenied):
    """Of the one kind of error that Airflow's look-up passes on."""


@cache
def wait_out_outages() -> None:
    """For the rest of this task: its parameters, its operator's templates and its job's own code."""
    line: Any = comms.CommsDecoder
    send, asend = line.send, line.asend

    def sure_send(self: Any, msg: Any) -> Any:
        return _look_up(partial(send, self), msg) if isinstance(msg, QUESTIONS) else send(self, msg)

    async def sure_asend(self: Any, msg: Any) -> Any:
        return await (asyncio.to_thread(self.send, msg) if isinstance(msg, QUESTIONS) else asend(self, msg))

    line.send, line.asend = sure_send, sure_asend


def _look_up(send: Callable[[Any], Any], question: comms.GetVariable | comms.GetConnection) -> Any:
    try:
        return worker.patient(_ask)(send, question)
    except Exception as error:
        name = question.key if isinstance(question, comms.GetVariable) else question.conn_id
        raise Unanswered(f'Airflow\'s API server could not be asked for "{name}": {error}') from None


def _ask(send: Callable[[Any], Any], question: Any) -> Any:
    reply = send(question)
    if isinstance(reply, comms.ErrorResponse) and reply.error in _MISSING:
        # The API server says so too when its database is away. A count fails then, and all is asked again.
        send(comms.GetDRCount(dag_id="powerdag"))
        reply = send(question)
    if isinstance(reply, comms.ErrorResponse) and reply.error not in (*_MISSING, ErrorType.PERMISSION_DENIED):
        raise AirflowRuntimeError(reply)
    return reply
