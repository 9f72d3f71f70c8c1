"""Checks whole files, or picks one workflow out of a folder."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from powerdag_airflow.core.catalog.faults import Fault, id_of
from powerdag_airflow.core.catalog.folder import DEFAULTS_FILE, Folder
from powerdag_airflow.core.catalog.index import Entry, Index, Kind, dag_stem
from powerdag_airflow.core.catalog.jobs import job_label
from powerdag_airflow.core.catalog.planner import Planner
from powerdag_airflow.core.catalog.pool_sizes import oversized
from powerdag_airflow.core.errors import BadInput, NotFound
from powerdag_airflow.core.memory import bulk_allocation
from powerdag_airflow.core.model import Defaults
from powerdag_airflow.core.model.fields import as_id
from powerdag_airflow.core.model.forms import NotOurs, Source
from powerdag_airflow.core.rules import Plan


@dataclass
class Checked:
    plans: list[Plan] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    warnings: list[Fault] = field(default_factory=list)


class Catalog:
    """A catalog reads each file once, so make a new one to see changes.

    `overlay` stands in for files on disk. `only` takes the place of a search of the folder; see Survey.
    The nodes that are named in `stubbed` get stand-ins, so their jobs need not be able to run.
    """

    def __init__(
        self,
        root: Path,
        overlay: Mapping[Path, bytes | None] | None = None,
        ignore_syntax: str | None = None,
        *,
        only: list[Path] | None = None,
        stubbed: Collection[str] = (),
    ) -> None:
        self._folder = Folder(root, overlay or {}, ignore_syntax)
        if only is not None:
            self._folder.paths = only
        self._index = Index(self._folder)
        self._planner = Planner(self._folder, self._index, stubbed)

    @bulk_allocation()
    def check(self, paths: Iterable[Path] | None = None, *, alone: bool = False) -> Checked:
        """Check the named files, or the whole folder. `alone` leaves out clashes with files that are not named."""
        checked, sources = Checked(), []
        for path in self._folder.paths if paths is None else paths:
            source = self._folder.source(path, named=paths is not None)
            if isinstance(source, Source):
                sources.append(source)
            if path.name == DEFAULTS_FILE:
                self._check_defaults(path, checked)
            elif isinstance(source, BadInput) and (paths is not None or not isinstance(source, NotOurs)):
                checked.faults.append(Fault(path, str(source)))
        workflows = [entry for source in sources for entry in self._index.entries(source, "workflow")]
        workflows = workflows if alone else list(dict.fromkeys(workflows + self._index.everywhere("workflow")))
        self._planner.clashes |= oversized(workflows, self._folder, self._index)
        self._find_clashes(workflows)
        for source in sources:
            self._check_source(source, checked)
        checked.faults = list(dict.fromkeys(checked.faults))
        return checked

    @bulk_allocation()
    def pick(self, path: Path, workflow: str | None = None) -> Plan:
        """One workflow of a file, by its id, dag_id or name. Raises BadInput with all of its faults."""
        source = self._folder.source(path, named=True)
        if isinstance(source, BadInput):
            raise BadInput(str(Fault(path, str(source))))
        entries = self._index.entries(source, "workflow")
        if not entries:
            raise BadInput(f"{path} holds jobs, and no workflow")
        chosen = [entry for entry in entries if not entry.deleted and _goes_by(entry, workflow)]
        if len(chosen) > 1 and workflow is None:
            chosen = self._outermost(chosen)
        if len(chosen) != 1:
            known = ", ".join(entry.label or entry.dag_id for entry in entries[:20] if not entry.deleted)
            problem = "several workflows" if chosen else "no workflow"
            wanted = "" if workflow is None else f" {workflow}"
            advice = f"choose with --workflow, from: {known}" if known else 'what it holds is deleted ("status": 99)'
            raise BadInput(f"{path} holds {problem}{wanted}; {advice}")
        return self._plan(chosen[0])

    @bulk_allocation()
    def find(self, dag_id: str) -> Plan:
        """The workflow of one DAG, reading as few files as it can. Raises NotFound, or BadInput with its faults."""
        likely = [path for path in self._folder.paths if dag_id.startswith(dag_stem(path.stem))]
        for source in map(self._folder.source, likely + self._folder.paths):
            for entry in self._index.entries(source, "workflow") if isinstance(source, Source) else ():
                if entry.dag_id == dag_id and not entry.deleted:
                    return self._plan(entry)
        broken = [str(Fault(path, str(self._folder.source(path)))) for path in self._folder.broken() if path in likely]
        raise NotFound("\n".join(broken) or f"no file in {self._folder.root} holds the workflow of DAG {dag_id}")

    def entries(self, kind: Kind) -> list[Entry]:
        """Every job or workflow of the folder, not validated."""
        return [entry for entry in self._index.everywhere(kind) if not entry.deleted]

    def source(self, path: Path) -> Source | BadInput:
        """The file as it was read, or why it could not be."""
        return self._folder.source(path)

    def defaults(self, path: Path) -> Defaults:
        """What powerdag.json gives a file. Raises BadInput."""
        return self._folder.defaults(path.parent)

    def _plan(self, entry: Entry) -> Plan:
        plan, findings = self._planner.plan(entry)
        if plan is None:
            raise BadInput("\n".join(map(str, findings.faults)))
        return plan

    def _outermost(self, entries: list[Entry]) -> list[Entry]:
        plans = [plan for entry in entries if (plan := self._planner.plan(entry)[0])]
        called = {step.child.dag_id for plan in plans for step in plan.steps.values() if step.child}
        return [entry for entry in entries if entry.dag_id not in called]

    def _check_defaults(self, path: Path, checked: Checked) -> None:
        try:
            self._folder.defaults(path.parent)
        except BadInput as error:
            checked.faults.append(Fault(path, str(error).removeprefix(f"{path}: ")))

    def _check_source(self, source: Source, checked: Checked) -> None:
        if source.duplicate_key:
            checked.faults.append(Fault(source.path, source.duplicate_key))
            return
        for entry in self._index.entries(source, "workflow"):
            if entry.deleted:
                checked.warnings.append(Fault(source.path, 'it is deleted ("status": 99), so has no DAG', entry.label))
                continue
            plan, findings = self._planner.plan(entry)
            checked.plans += [plan] if plan else []
            checked.faults += findings.faults
            checked.warnings += findings.warnings
        for entry in self._index.entries(source, "job"):
            if not entry.deleted:
                job = self._planner.job(entry)
                checked.faults += [Fault(source.path, f"{job_label(entry)}: {line}") for line in job.faults]
                checked.warnings += [Fault(source.path, f"{job_label(entry)}: {line}") for line in job.warnings]

    def _find_clashes(self, entries: list[Entry]) -> None:
        """Neither of two workflows that clash is loaded, since there is no telling which one is meant."""
        first: dict[str, Entry] = {}
        for entry in entries:
            if entry.deleted:
                continue
            for claim in entry.claims:
                other = first.setdefault(claim, entry)
                if other is not entry:
                    message = f"{claim} is defined twice, in {other.source.path} and in {entry.source.path}; keep one"
                    self._planner.clashes[entry] = self._planner.clashes[other] = message


def _goes_by(entry: Entry, name: str | None) -> bool:
    if name is None or (as_id(name) is not None and as_id(name) == id_of(entry.raw)):
        return True
    return name in (entry.dag_id, entry.raw.get("wfName"))
