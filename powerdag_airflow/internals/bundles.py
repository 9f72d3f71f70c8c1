"""Which of Airflow's DAG bundles a file is in, and what they are set up with."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import airflow
from airflow.sdk import conf

if TYPE_CHECKING:
    from airflow.dag_processing.bundles.base import BaseDagBundle

IMPORTER = "powerdag_airflow.importer.WorkflowImporter"
HAS_IMPORTERS = not airflow.__version__.startswith("3.3.")


def holding(path: Path) -> Iterator["BaseDagBundle"]:
    """The bundles that have this file or folder, in any of their versions. The innermost comes first."""
    for bundle in _bundles():
        if any(path.resolve().is_relative_to(Path(top).resolve()) for top in (bundle.path, bundle.base_dir)):
            yield bundle


def teams_at(path: Path) -> set[str]:
    """Those whose bundles have this file or folder."""
    if not conf.getboolean("core", "multi_team"):
        return set()
    return {team for bundle in holding(path) if (team := _settings().get(bundle.name, {}).get("team_name"))}


def name_for_teams(path: Path) -> str | None:
    """The bundle of a file, where teams make it matter."""
    return next((bundle.name for bundle in holding(path)), None) if conf.getboolean("core", "multi_team") else None


def importer_serves(folder: Path) -> bool:
    """Whether our importer is switched on for the bundle of this folder."""
    if not HAS_IMPORTERS:
        return False
    if _names_ours(conf.getjson("dag_processor", "dag_importer_configs", fallback=None)):
        return True
    served = {name for name, entry in _settings().items() if _names_ours(entry.get("importers"))}
    return bool(served) and any(bundle.name in served for bundle in holding(folder))


def _names_ours(importers: Any) -> bool:
    return any((each.get("classpath") if isinstance(each, dict) else each) == IMPORTER for each in importers or ())


def _settings() -> dict[str, dict[str, Any]]:
    entries: Any = conf.getjson("dag_processor", "dag_bundle_config_list", fallback=None)
    return {entry["name"]: entry for entry in entries or ()}


@cache
def _bundles() -> list["BaseDagBundle"]:
    from airflow.dag_processing.bundles.manager import DagBundlesManager

    return sorted(DagBundlesManager().get_all_dag_bundles(), key=lambda bundle: -len(Path(bundle.path).parts))
