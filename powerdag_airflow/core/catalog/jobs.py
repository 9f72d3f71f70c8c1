"""Checks each job once, however many nodes use it."""

from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from powerdag_airflow.core import processors
from powerdag_airflow.core.catalog import advice
from powerdag_airflow.core.catalog.faults import id_of, unknown_fields
from powerdag_airflow.core.catalog.folder import Folder
from powerdag_airflow.core.catalog.index import Entry
from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.model import Defaults, Job
from powerdag_airflow.core.model.settings import task_settings
from powerdag_airflow.core.validation import explain


@dataclass
class CheckedJob:
    """`job` is None if there are faults."""

    job: Job | None = None
    folders: tuple[Path, ...] = ()
    faults: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    _runnable: dict[str, tuple[list[str], list[str]]] = field(default_factory=dict)
    _in_zones: dict[str, "CheckedJob"] = field(default_factory=dict)

    def in_zone(self, timezone: str) -> "CheckedJob":
        """As a workflow in this time zone runs it. Workflows in different zones can share a job."""
        if not timezone or not self.job or self.job.timezone or not processors.uses_timezone(self.job):
            return self
        if timezone not in self._in_zones:
            self._in_zones[timezone] = CheckedJob(self.job.model_copy(update={"timezone": timezone}), self.folders)
        return self._in_zones[timezone]

    def runnable(self, params: str) -> tuple[list[str], list[str]]:
        """The faults and warnings of running it with these parameters."""
        if self.job and params not in self._runnable:
            try:
                self._runnable[params] = [], processors.check(self.job, params, self.folders)
            except BadInput as error:
                self._runnable[params] = [str(error)], []
        return self._runnable.get(params, ([], []))


def check_job(entry: Entry, folder: Folder) -> CheckedJob:
    if entry.raw.get("id") in (None, ""):
        return CheckedJob(faults=['it has no "id"; give it the id that its nodes use as "jobId"'])
    if entry.source.duplicate_key:
        return CheckedJob(faults=[entry.source.duplicate_key])
    within = ""
    try:
        job = _with_defaults(Job.model_validate(entry.raw), folder.defaults(entry.source.path.parent))
        within = "airflow"
        task_settings(job.airflow)
    except ValidationError as error:
        return CheckedJob(faults=explain(error, within))
    except BadInput as error:
        return CheckedJob(faults=[str(error)])
    folders = tuple(dict.fromkeys(path.absolute() for path in (entry.source.path.parent, folder.root)))
    return CheckedJob(job, folders, warnings=[*unknown_fields(Job, entry.raw), *advice.about_job(job)])


def job_label(entry: Entry) -> str:
    name, job_id = entry.raw.get("jobName"), id_of(entry.raw)
    return " ".join(["job", *([] if job_id is None else [str(job_id)]), *([f"({name})"] if name else [])])


def _with_defaults(job: Job, defaults: Defaults) -> Job:
    if processors.only_native(job):
        return job
    changes = {name: getattr(defaults, name) for name in ("run_on", "app_name") if not getattr(job, name)}
    # The folder's connection belongs to the folder's place.
    if not job.conn_id and (defaults.run_on is None or job.run_on in (None, defaults.run_on)):
        changes["conn_id"] = defaults.conn_id
    changes = {name: value for name, value in changes.items() if value}
    return job.model_copy(update=changes) if changes else job
