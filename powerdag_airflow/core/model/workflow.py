"""A workflow and its graph as a file declares them, and the defaults of a folder."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from powerdag_airflow.core.model.assets import Assets, StartOn
from powerdag_airflow.core.model.common import Execution, JobOrWorkflow, Language, Place, Settings
from powerdag_airflow.core.model.fields import (
    AnyCase,
    FileModel,
    Flag,
    Id,
    MaybeJsonText,
    NodeType,
    Text,
    about,
    coded,
)
from powerdag_airflow.core.model.settings import LARGEST_INTEGER, Size

RunWhen = Annotated[Literal["succeeded", "always", "failed"], AnyCase]

LARGEST_DURATION = 365_000 * 86_400_000
GRAPH_KEYS = ("peworkflowdag", "dag", "pedag")


_WORKING = {"nodeType": ["JOB", "NESTED_WORKFLOW"]}
_NESTED = {"nodeType": ["NESTED_WORKFLOW"]}


class ForEach(FileModel):
    model_config = ConfigDict(extra="forbid")

    items: Annotated[str, about("List", "A JMESPath expression that gives a list.", code="jmespath")]
    key: Annotated[str, about("Item's key", "The context key under which an item sees itself.")] = Field(
        default="item", alias="as"
    )
    max_parallel: Annotated[int, Field(ge=0, le=LARGEST_INTEGER)] = about(
        "Items at once", "How many items run at once. Zero means no limit.", default=0
    )


class Node(FileModel):
    ignored = frozenset({"status", "result", "instanceId", "disableByControlNode", "startTime", "finishedTime"})

    node_id: Annotated[Id, about("Id", "Unique in its graph. The node's task is node_<nodeId>.", hidden=True)]
    node_type: Annotated[NodeType, coded(NodeType)] = about(
        "Type", "A job, a decision or a nested workflow.", default=NodeType.JOB, hidden=True
    )
    job_id: Id | None = about(
        "What it runs", "The id of the job that it runs, or of the child workflow.", default=None, hidden=True
    )
    node_name: Text = about("Name", "By default, that of its job or child.", help="", default="", group="name")
    node_params: Text = about(
        "Parameters",
        "The job's parameters, in place of its jobParams; or a decision's script.",
        default="",
        hidden=True,
    )
    enable: Flag = about("Enabled", "A disabled node does nothing and counts as a success.", default=True, group="flow")
    skip_when_failed: Flag = about(
        "Go on if it fails", "The workflow goes on if this node fails.", default=False, group="flow", when=_WORKING
    )

    # Ours.
    language: Language | None = about(
        "Language",
        "On a decision: its language, in place of the workflow's.",
        help="By default, the workflow's.",
        default=None,
        group="main",
        when={"nodeType": ["DECISION"]},
    )
    execution: Execution | None = about(
        "Runs as",
        'On a nested node: "fused" runs the child inside the node\'s task.',
        help="",
        default=None,
        group="main",
        when=_NESTED,
    )
    isolate_context: Flag = about(
        "Keep its appends out",
        "On a nested node: the child's appends stay out of this run.",
        help="What the child appends stays out of this run.",
        default=False,
        group="main",
        when=_NESTED,
    )
    standalone: Flag = about(
        "Standalone",
        "On a job node: the job runs as one that PowerJob starts on its own.",
        help="The job runs as one that PowerJob starts on its own.",
        default=False,
        when={"nodeType": ["JOB"]},
    )
    time_limit: int = about(
        "Node's time limit",
        "Milliseconds for each attempt of a job, in place of its instanceTimeLimit; or for a nested node's child.",
        help="Milliseconds, in place of the job's or child's own.",
        default=0,
        group="flow",
        when=_WORKING,
    )
    run_when: RunWhen = about(
        "Run when",
        '"always" and "failed" start the node even though the run has failed.',
        help="The last two start it even though the run has failed.",
        default="succeeded",
        group="flow",
    )
    for_each: ForEach | None = about(
        "For each", "Runs the node once for each item of a list.", default=None, group="forEach", when=_WORKING
    )
    params: Settings | None = about(
        "Values for the child",
        "On a nested node: values to add to its child's context.",
        help="They are added to its context.",
        default=None,
        group="main",
        when=_NESTED,
        kind="map",
    )
    outlets: Assets = about(
        "Updates assets", "The assets that its success updates, besides those of its job.", default=()
    )
    airflow: Settings | None = about(
        "Airflow settings", "Airflow settings for its task. They win over the job's.", default=None
    )


class Edge(FileModel):
    ignored = frozenset({"enable"})

    source: Annotated[Id, about("From", "The id of the node that it leaves.")] = Field(alias="from")
    target: Annotated[Id, about("To", "The id of the node that it leads to.")] = Field(alias="to")
    property: Text = about("Taken when", 'On the two edges that leave a decision: "true" and "false".', default="")


class DeclaredGraph(FileModel):
    nodes: tuple[Node, ...] = ()
    edges: tuple[Edge, ...] = ()


class Workflow(JobOrWorkflow):
    ignored = frozenset({"gmtCreate", "gmtModified", "nextTriggerTime", "extra", "jobs"})

    wf_name: Text = about("Name", "The name that people see.", help="", default="", group="main")
    wf_description: Text = about("Description", "What it does.", help="", default="", group="main")
    graph: Annotated[
        DeclaredGraph,
        MaybeJsonText,
        about("Graph", "The nodes and edges, as an object or as a string of JSON.", hidden=True),
    ] = Field(alias="peWorkflowDAG")
    max_wf_instance_num: int = about(
        "Runs at once", "How many runs may go on at once. Zero or less means no cap.", default=1, group="limits"
    )

    # Ours.
    dag_id: Text = about("DAG id", "The DAG's id. By default it is made from the file's name.", default="")
    timezone: str = about(
        "Time zone",
        "An IANA zone, such as Asia/Shanghai. A schedule needs one. The fire time, decisions, scripts and SQL"
        " use it too.",
        default="",
        group="schedule",
        kind="zone",
    )
    language: Language = about(
        "Language of decisions", "The language of its decisions.", help="", default="groovy", inherited=True
    )
    execution: Execution = about(
        "Runs as",
        '"tasks" gives each node an Airflow task. "fused" runs the whole graph in one task.',
        help="",
        default="tasks",
        inherited=True,
    )
    continue_on_failure: Flag = about(
        "Go on after a failure",
        "After a failure, branches that do not depend on it go on. The run still fails.",
        default=False,
        group="limits",
    )
    time_limit: int = about(
        "Time limit", "Milliseconds for the whole run. Zero means no limit.", default=0, group="limits"
    )
    pools: dict[str, Size] = about(
        "Pools",
        'The names and sizes of the pools that its jobs use, such as {"db": 2}.',
        help="The name and size of each pool that its jobs use.",
        default={},
        group="limits",
    )
    alarms: tuple[Settings, ...] = about(
        "Alarms", "The channels to tell when a run fails or is late.", default=(), group="alarms"
    )
    late_after: Annotated[int, Field(le=LARGEST_DURATION)] = about(
        "Late after",
        "A run that has not ended this many milliseconds after it was queued raises a late alarm, and goes on.",
        default=0,
        group="alarms",
    )
    params: Settings = about(
        "Parameters",
        'Its parameters. Each is a default value, or an object with "default" and a JSON Schema.',
        help="Each becomes a key of the context when a run starts.",
        default={},
        group="params",
    )
    start_on: StartOn = about(
        "Started by assets",
        'The assets whose updates start it: all of a list, or {"any": [...]}.',
        help="Their updates start it.",
        default=None,
        bare="all",
    )

    @classmethod
    def spelling(cls, key: str) -> str:
        return "peWorkflowDAG" if key.lower() in GRAPH_KEYS else super().spelling(key)


class Defaults(FileModel):
    """The "defaults" of a powerdag.json: what its folder's workflows and jobs get unless they set it."""

    timezone: str | None = None
    language: Language | None = None
    execution: Execution | None = None
    alarms: tuple[Settings, ...] | None = None
    pools: dict[str, Size] | None = None
    params: Settings | None = None
    airflow: Settings | None = None
    run_on: Place | None = None
    app_name: Text | None = None
    conn_id: str | None = None
