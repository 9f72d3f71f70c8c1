"""What we do in the DAG processor itself, which unlike its parses has both the files and the database."""

import logging
import time
from collections import defaultdict

from powerdag_airflow.core.catalog.survey import Survey
from powerdag_airflow.internals import admission, dag_processor, missing_files
from powerdag_airflow.internals.missing_files import StaleDag
from powerdag_airflow.parsing import folders

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LOOKS = 2


class Watcher:
    def __init__(self) -> None:
        self._listed: dict[str, Survey] = {}
        """By bundle, for those that the importer serves."""
        self._looked_at = float("-inf")

    def list_bundle(self, bundle: str, survey: Survey) -> None:
        """Brings the survey up to date, as Airflow lists the bundle."""
        self._listed[bundle] = survey
        self._refresh(bundle, survey)
        folders.store_places(bundle, survey.places())
        self.look_around()

    def look_around(self) -> None:
        """Runs before parses too, since the loader has no listing and a git bundle has one only for each commit."""
        if time.monotonic() - self._looked_at < _SECONDS_BETWEEN_LOOKS:
            return
        try:
            admission.read_database()
            missing_files.note(self._missing())
        except Exception:  # Or Airflow would drop its listing of the bundle, with other people's DAGs.
            log.exception("Cannot look for workflows whose files are gone")
        self._looked_at = time.monotonic()

    def _refresh(self, bundle: str, survey: Survey) -> None:
        """Airflow knows nothing of what one file takes from another, and comes to a changed file only in its turn."""
        affected = survey.refresh()
        if bundle in self._listed:
            try:
                dag_processor.ask_to_parse(bundle, {path.relative_to(survey.root).as_posix() for path in affected})
            except Exception:
                log.exception("Cannot have the changed files of %s parsed ahead of their turn", bundle)

    def _missing(self) -> list[str]:
        doubtful: dict[tuple[str, Survey], list[StaleDag]] = defaultdict(list)
        for dag in missing_files.unnoted():
            survey = self._survey_for(dag)
            # The importer's survey is recent enough to clear a DAG. A loader's is refreshed only here.
            if survey and not (dag.bundle in self._listed and survey.may_hold(dag.dag_id, dag.file)):
                doubtful[dag.bundle, survey].append(dag)
        missing = []
        for (bundle, survey), dags in doubtful.items():
            self._refresh(bundle, survey)
            missing += [dag.dag_id for dag in dags if not survey.may_hold(dag.dag_id, dag.file)]
        return missing

    def _survey_for(self, dag: StaleDag) -> Survey | None:
        """None if its folder is not here, as when another DAG processor has its bundle."""
        if dag.bundle in self._listed:
            return self._listed[dag.bundle]
        from_a_loader = dag.file.suffix == ".py" and dag.file.is_file()
        return folders.survey_of(dag.file.parent) if from_a_loader else None


watcher = Watcher()
