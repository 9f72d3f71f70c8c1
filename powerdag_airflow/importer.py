"""Has Airflow 3.4 parse each workflow file as a DAG file of its own. docs/deploying.md says how to switch it on.

Airflow makes its importers in every task, also in other people's, so the rest of the package is imported late.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from airflow.sdk import get_parsing_context
from airflow.sdk.importers import (
    AbstractDagImporter,
    DagDefinition,
    DagImportError,
    DagImportResult,
    DagImportWarning,
    DagSourceCode,
    FilesystemDagDefinition,
    get_file_suffix,
)

if TYPE_CHECKING:
    from airflow.dag_processing.bundles.base import BaseDagBundle

FAULTS = "faults"
"""An error of a file stops all its DAGs. So where some of its workflows load, the others' go under FILE/faults."""
_FILES_PER_SECOND = 1250
"""Airflow parses nothing while it lists a bundle. Listed more often than this allows, a large one would starve."""


@dataclass(repr=False)
class WorkflowFile(DagDefinition):
    """Not Airflow's own class for files, which it would hand to any other importer that claims ".json"."""

    path: Path
    part: str = ""
    code: dict[str, str] = field(default_factory=dict)

    @property
    def freshness_token(self) -> str:
        return FilesystemDagDefinition(self.path).freshness_token

    def get_relative_loc(self, root: Path | None = None) -> str:
        return FilesystemDagDefinition(self.path / self.part).get_relative_loc(root)

    def read_bytes(self) -> bytes:
        return self.path.read_bytes()

    def as_file(self) -> AbstractContextManager[Path]:
        return nullcontext(self.path)

    def __repr__(self) -> str:
        return str(self.path / self.part)


class WorkflowImporter(AbstractDagImporter[WorkflowFile]):
    """Imports PowerJob workflows. It claims no extension, so other JSON stays free for other importers."""

    def can_handle(self, definition: DagDefinition | str | Path) -> bool:
        return isinstance(definition, WorkflowFile) or get_file_suffix(definition) == ".json"

    def list_dag_definitions(self, bundle: "BaseDagBundle", *, safe_mode: bool = True) -> Iterator[WorkflowFile]:
        top = Path(bundle.path)
        if top.is_dir():
            found = list(_list_folder(top, bundle.name))
            bundle.refresh_interval = max(bundle.refresh_interval, len(found) // _FILES_PER_SECOND)
            yield from found
        elif self.can_handle(top):  # Airflow narrows the bundle to the one file that it is about to parse.
            yield from (WorkflowFile(top), WorkflowFile(top, FAULTS))

    def import_definition(self, definition: WorkflowFile, bundle: "BaseDagBundle") -> DagImportResult:
        from powerdag_airflow.parsing import importing, messages

        result, path = DagImportResult(definition), definition.path
        if definition.part:
            return result  # It is listed so that Airflow keeps its error, and clears it in due course.
        root = Path(bundle.path) if path.parent.is_relative_to(bundle.path) else path.parent
        if dag_id := get_parsing_context().dag_id:
            result.dags = importing.import_for_task(path, root, bundle.name, dag_id)
            return result
        imported = importing.import_file(path, root)
        result.dags, definition.code = imported.dags, imported.code
        if imported.faults:
            text, line = messages.describe(imported.faults, root)
            result.errors.append(DagImportError(str(path / FAULTS if imported.dags else path), text, line_number=line))
        if imported.warnings:  # Airflow keeps one warning of a type for a DAG.
            text, line = messages.describe(imported.warnings, root)
            result.warnings.append(DagImportWarning(str(path), text, "powerdag:workflow", line))
        return result

    def get_source_code(self, definition: DagDefinition, dag_id: str | None = None) -> DagSourceCode:
        from powerdag_airflow.parsing import importing

        code = definition.code.get(dag_id or "") if isinstance(definition, WorkflowFile) else None
        return DagSourceCode(code or importing.hidden(definition.read_bytes()), "json")


def _list_folder(root: Path, bundle: str) -> Iterator[WorkflowFile]:
    from powerdag_airflow.internals import dag_processor
    from powerdag_airflow.parsing import folders, watching

    survey = folders.survey_of(root)
    if dag_processor.is_this_process():
        _warm_up()
        watching.watcher.list_bundle(bundle, survey)
    else:
        survey.refresh()
    for path, summary in list(survey.summaries.items()):
        if summary.ours:
            yield WorkflowFile(path)
        if summary.may_load_in_part:
            yield WorkflowFile(path, FAULTS)


@cache
def _warm_up() -> None:
    """Does once, in the DAG processor, what each of the parses that it forks would otherwise do again."""
    from powerdag_airflow import preload  # noqa: F401
    from powerdag_airflow.internals import dag_processor
    from powerdag_airflow.parsing import importing

    dag_processor.stop_reading_json_as_python()
    importing.rehearse()
