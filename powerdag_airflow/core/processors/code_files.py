"""A script or a statement that lives in a file: `{"file": "sql/load.sql"}` in a job's parameters.

The file is read when the workflow is loaded, and its text takes the reference's place. All that follows, such as
checking the code, hiding its passwords and sending it to Java workers, sees ordinary parameters.
"""

import os
from pathlib import Path
from typing import Any, NamedTuple

from powerdag_airflow.core import lenient_json, limits
from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.model import Job, ProcessorType, forms, reading
from powerdag_airflow.core.processors import official, parameters
from powerdag_airflow.core.processors.scripts import SCRIPT_BYTES


class Reference(NamedTuple):
    path: str
    sql_parameters: dict[str, Any] | None
    """The other parameters of a SQL job. A script has none."""


def reference_in(job: Job, params: str) -> Reference | None:
    """Raises BadInput for a "file" that is not usable."""
    processor = official.find(job)
    if not processor or not processor.code or job.processor_type in (ProcessorType.SHELL, ProcessorType.PYTHON):
        return None
    try:
        fields = lenient_json.loads(params) if params.lstrip().startswith("{") else {}
    except ValueError:  # A shell script can start with a brace.
        return None
    if not (key := parameters.find(fields, "file")):
        return None
    path = fields.pop(key)
    if not isinstance(path, str) or "\0" in path:
        raise BadInput('"file" should be a path, such as "scripts/load.sh"')
    if processor.code == "script" and fields:
        raise BadInput(f'a script takes only "file", not "{next(iter(fields))}"; pass it values through the context')
    if parameters.find(fields, "sql"):
        raise BadInput('the parameters have both "file" and "sql"; keep one')
    return Reference(path, fields if processor.code == "sql" else None)


def inline(job: Job, params: str, written_in: Path, root: Path) -> tuple[str, list[str]]:
    """The parameters with the file's text in them, and warnings.

    The path starts at the folder of the file `written_in`, and must stay inside `root`. Raises BadInput.
    """
    reference = reference_in(job, params)
    if reference is None:
        return params, []
    try:
        text = _read(written_in.parent / reference.path, root)
    except BadInput as error:
        raise BadInput(f'"file" {reference.path}: {error}') from None
    if reference.sql_parameters is not None:
        return parameters.text_of(reference.sql_parameters | {"sql": text}), []
    # Airflow's own test of whether a Python file may hold a DAG.
    if (
        reference.path.endswith(".py")
        and "airflow" in text.lower()
        and any(w in text.lower() for w in ("dag", "asset"))
    ):
        return text, [
            f"Airflow takes {reference.path} for a DAG file and runs it at every parse; "
            'list it in .airflowignore, or give it an ending other than ".py"'
        ]
    return text, []


def _read(path: Path, root: Path) -> str:
    real = Path(os.path.realpath(path))
    if not real.is_relative_to(os.path.realpath(root)):
        raise BadInput(f"it lies outside {root.absolute()}, the folder that workflows are loaded from")
    if not os.path.isfile(real):
        hint = "; write the path with /" if "\\" in str(path) else ""
        raise BadInput(f"there is no file {path}{hint}")
    data = forms.read_bytes(real)
    if len(data) > SCRIPT_BYTES:
        raise BadInput(f"it is over the limit of {SCRIPT_BYTES // limits.MIB} MiB")
    text = reading.decode(data).replace("\r\n", "\n").replace("\r", "\n")
    if not text.strip():
        raise BadInput("it is empty")
    return text
