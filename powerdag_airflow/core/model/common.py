"""The fields and kinds of value that jobs, nodes and workflows share."""

from time import time
from typing import Annotated, Any, Literal

from powerdag_airflow.core.model.fields import (
    AnyCase,
    FileModel,
    Flag,
    Id,
    MaybeJsonText,
    Switch,
    Text,
    TimeExpressionType,
    about,
    as_id,
    coded,
)

Language = Annotated[Literal["groovy", "javascript", "jmespath"], AnyCase]
Execution = Annotated[Literal["tasks", "fused"], AnyCase]
Place = Annotated[Literal["airflow", "workers", "server"], AnyCase]
Settings = dict[str, Any]

_HANDOVER_ENDS_WITHIN = 60_000
_SCHEDULED = {"timeExpressionType": ["CRON", "DAILY_TIME_INTERVAL"]}


class LifeCycle(FileModel):
    """When a schedule is in force, in epoch milliseconds."""

    start: int | None = about("From", "Epoch milliseconds.", help="", default=None, kind="moment")
    end: int | None = about("Until", "Epoch milliseconds.", help="", default=None, kind="moment")


class JobOrWorkflow(FileModel):
    """What a job and a workflow have in common."""

    id: Id | None = about(
        "Id",
        "What nodes call it by, as their jobId.",
        help="A nested node can run it only if it has one.",
        default=None,
    )
    app_id: Id | None = about("App id", "The PowerJob app that it came from.", default=None, hidden=True)
    enable: Flag | None = about(
        "Schedule enabled",
        "Whether its schedule is on. It still runs when called.",
        help="If it is off, the workflow still runs when called.",
        default=None,
        group="schedule",
        when=_SCHEDULED,
        usual=True,
    )
    status: Annotated[Switch, coded(Switch)] | None = about(
        "Status",
        "PowerJob's own switch: 1 is on, 2 turns its schedule off, and 99 is deleted.",
        default=None,
        hidden=True,
    )
    time_expression_type: Annotated[TimeExpressionType, coded(TimeExpressionType)] = about(
        "Schedule",
        "The kind of schedule. With API it runs only when called.",
        help="",
        default=TimeExpressionType.API,
        group="schedule",
        options=("API", "CRON", "DAILY_TIME_INTERVAL"),
    )
    time_expression: Text = about(
        "Expression",
        "For CRON, a Quartz expression: six or seven fields, seconds first.",
        help="Six or seven fields, seconds first.",
        default="",
        group="schedule",
        when=_SCHEDULED,
        example="0 30 2 * * ?",
    )
    life_cycle: Annotated[LifeCycle | None, MaybeJsonText] = about(
        "In force", "The period in which the schedule fires.", default=None, group="schedule", when=_SCHEDULED
    )
    notify_user_ids: Any = about(
        "Users to notify", "PowerJob's users, who are not told of anything here.", default=None, hidden=True
    )
    airflow: Settings = about(
        "Airflow settings", "Plain Airflow settings for its tasks, and for a workflow's DAG.", default={}
    )
    powerjob: Settings = about(
        "PowerJob record",
        "Which record of which server it is. The import and export commands write it.",
        default={},
        hidden=True,
    )

    @classmethod
    def spelling(cls, key: str) -> str:
        return "lifeCycle" if key == "lifecycle" else key

    @property
    def enabled(self) -> bool:
        """Whether its schedule is on. It still runs when called."""
        return self.enable is not False and self.status in (None, Switch.ENABLE) and not self._handover_broke_off

    @property
    def fires_here_from(self) -> int | None:
        """The moment, in epoch milliseconds, at which `powerdag cutover` hands a quick beat over."""
        return as_id(self.powerjob.get("firesHereFrom"))

    @property
    def _handover_broke_off(self) -> bool:
        """The command was killed, so PowerJob may still keep the beat."""
        moment = self.powerjob.get("leavingServer") and self.fires_here_from
        return bool(moment and time() * 1000 > moment + _HANDOVER_ENDS_WITHIN)

    @property
    def deleted(self) -> bool:
        return self.status is Switch.DELETED
