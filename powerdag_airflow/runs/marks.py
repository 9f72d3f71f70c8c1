"""What the server and a parent tell a run's tasks, through its conf: it outlives a clear and costs no call to read."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict

KEY = "powerdag"


class Marks(BaseModel):
    model_config = ConfigDict(defer_build=True)

    run: str = ""
    """Whose marks these are. A conf that is copied to start another run keeps none."""
    parent: tuple[str, str, str] | None = None
    """The dag_id, run_id and task_id of the nested node that started this run."""
    ended: int = -1
    """The generation in which the run last failed or was stopped. The next four speak of that end."""
    stopped: str = ""
    """Why it was stopped."""
    failed: bool = False
    """Whether that stop counts as a failure, since no person asked for it."""
    interrupted: list[str] = []
    tolerated: list[str] = []
    """Skip-when-failed tasks that had failed, which a retry in place does not run again."""
    marked: list[tuple[int, str, list[str]]] = []
    """Nodes inside fused tasks that were marked as a success: the generation, the task and the path."""

    def stopped_in(self, generation: int) -> str:
        """Why the run is stopped; blank if it is not, or has been cleared since."""
        return self.stopped if self.ended == generation else ""

    def into(self, conf: Mapping[str, Any] | None) -> dict[str, Any]:
        return {**(conf or {}), KEY: self.model_dump(mode="json", exclude_defaults=True)}


def marks_of(run: Any) -> Marks:
    found = (run.conf or {}).get(KEY)
    ours = isinstance(found, dict) and found.get("run") == run.run_id
    return Marks.model_validate(found) if ours else Marks(run=run.run_id)


def init_params_of(conf: Mapping[str, Any] | None) -> Any:
    """A conf with no "initParams" is taken for the init params themselves."""
    conf = conf or {}
    if conf.get("initParams") is not None:
        return conf["initParams"]
    return {key: value for key, value in conf.items() if key not in (KEY, "initParams")} or None
