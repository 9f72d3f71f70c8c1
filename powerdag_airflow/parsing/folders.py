"""What a process remembers of the folders that it loads workflows from.

The DAG processor surveys a bundle each time it lists it, and every parse that it forks inherits that. A task has no
such parent. It reads a small file that says where shared jobs and children were last found on this machine.
"""

import json
import logging
import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from airflow.sdk import conf

from powerdag_airflow.core.catalog import Catalog
from powerdag_airflow.core.catalog.survey import Survey
from powerdag_airflow.core.model import writing

log = logging.getLogger(__name__)

surveys: dict[Path, Survey] = {}


def ignore_syntax() -> str:
    return conf.get("core", "dag_ignore_file_syntax", fallback="glob") or "glob"


def survey_of(root: Path) -> Survey:
    if root not in surveys:
        surveys[root] = Survey(root, ignore_syntax())
    return surveys[root]


def catalog_to_check(path: Path, root: Path) -> Catalog:
    return Catalog(root, only=survey_of(root).to_check(path))


def catalog_to_run(path: Path, root: Path, bundle: str) -> Catalog:
    survey, places = Survey(root, ignore_syntax()), _stored_places(bundle)
    files = survey.to_run(path, places)
    store_places(bundle, places | survey.places())
    return Catalog(root, only=files)


def store_places(bundle: str, places: dict[str, str]) -> None:
    if places != _stored_places(bundle):
        try:
            writing.replace(_places_file(bundle), json.dumps(places).encode())
        except OSError as error:
            log.info("Cannot write %s, so tasks will search for shared jobs: %s", _places_file(bundle), error)


def _stored_places(bundle: str) -> dict[str, str]:
    with suppress(OSError, ValueError, AttributeError):
        return {name: str(file) for name, file in json.loads(_places_file(bundle).read_bytes()).items()}
    return {}


def _places_file(bundle: str) -> Path:
    home = os.path.expanduser(os.environ.get("AIRFLOW_HOME", "~/airflow"))
    return Path(home, "powerdag-cache", f"{quote(bundle, safe='')}.places")
