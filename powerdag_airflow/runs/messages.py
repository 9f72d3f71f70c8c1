"""What a task asks of its run, and what it is told. service.py answers; each request is one transaction."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from powerdag_airflow.core.fire_time import FireTime
from powerdag_airflow.core.report import Status
from powerdag_airflow.runs.values import Value


class Message(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Question(Message):
    """A request that gets an answer. It travels in an address, so it has to be short."""


class Start(Question):
    """May this try of the task run its node? Asking again, as after a deferral, gives the same answer."""

    ask: Literal["start"] = "start"
    outline: str = ""
    """The digest of the workflow as this worker has read it."""
    trial: bool = False
    """Under `airflow tasks test`, which runs the node whatever the run's state, and stores nothing."""
    notes: dict[str, Any] = {}
    """To keep if the task may run, unless an earlier attempt has left some."""


class Admission(Message):
    verdict: Literal["run", "replay", "cancel", "hold back", "wait", "send outline", "send params"]
    reason: str = ""
    status: Status = Status.WAITING
    result: Any = None
    """These two are of a replay: how the node had ended. A for-each node's own task gets its items' results."""
    fire_time: FireTime = FireTime(0)
    init_params: str | None = None
    run_number: int = 0
    began: float | None = None
    context: dict[str, str] = {}
    upstream: dict[str, Any] = {}
    """The results of the predecessors that ran, by task_id."""
    statuses: dict[str, Status] = {}
    """Of the predecessors that have not succeeded."""
    values: dict[str, Value] = {}
    """Those that the context and the results refer to, if they are small."""
    notes: dict[str, Any] = {}
    resumes: bool = False
    """Whether an earlier attempt may have left work to take up."""


class ReadValues(Question):
    ask: Literal["values"] = "values"
    references: list[str]


class Values(Message):
    values: dict[str, Value]


class ReadResult(Question):
    """Of any node of the run that has succeeded."""

    ask: Literal["result"] = "result"
    task_id: str


class Result(Message):
    reference: str | None = None
    """None unless the result is stored as a value, for its length or for a password in it."""


class ReadInner(Question):
    """The rows of the graph that runs inside the task."""

    ask: Literal["inner"] = "inner"


class InnerRows(Message):
    rows: dict[str, str]


class ReadCancelled(Question):
    """The tasks that a decision, now on record, is to skip."""

    ask: Literal["cancelled"] = "cancelled"


class Cancelled(Message):
    task_ids: list[str]


class StartChild(Question):
    """Starts the node's child, or resumes the one that it has."""

    ask: Literal["start child"] = "start child"
    dag_id: str


class ReadChild(Question):
    ask: Literal["child"] = "child"


class Child(Message):
    dag_id: str
    run_id: str
    state: str | None
    """None if the run was deleted; "unparsed" if the DAG processor has yet to reach the child's file."""
    result: Any = None
    appended: dict[str, str] = {}


class SendOutline(Message):
    ask: Literal["outline"] = "outline"
    text: str


class WriteValues(Message):
    ask: Literal["write"] = "write"
    values: dict[str, Value]


class Update(Message):
    """News from an attempt that is under way."""

    ask: Literal["update"] = "update"
    values: dict[str, Value] = {}
    progress: float | None = None
    message: str | None = None
    notes: dict[str, Any] | None = None
    asks: bool = False
    """It waits for a person from now on."""
    inner_rows: dict[str, str] = {}
    items: list[str] | None = None
    """From a for-each node's list task, which ends with this."""


class SendParams(Message):
    """The defaults of the workflow's parameters. A worker works them out, since it can read Variables."""

    ask: Literal["params"] = "params"
    values: dict[str, Value] = {}
    defaults: dict[str, str] = {}
    problem: str = ""


class End(Message):
    ask: Literal["end"] = "end"
    values: dict[str, Value] = {}
    status: Status
    result: Any = None
    message: str = ""
    appended: dict[str, str] = {}
    hopeless: bool = False
    """No further attempt follows, whatever retries the task has left."""
    refused: list[str] = []
    remote_job_ended: bool = False
    """Otherwise the job that the notes name may still be running."""


Request = Annotated[
    Start
    | ReadValues
    | ReadResult
    | ReadInner
    | ReadCancelled
    | StartChild
    | ReadChild
    | SendOutline
    | SendParams
    | WriteValues
    | Update
    | End,
    Field(discriminator="ask"),
]


class Refusal(Message):
    """In place of any answer. What the request had done before it was refused stands."""

    reason: str
