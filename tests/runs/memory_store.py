"""The run store in memory, with as much of Airflow's own bookkeeping as the store shows."""

import base64
import time
from dataclasses import dataclass, field

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.runs.outline import Outline, split_key
from powerdag_airflow.runs.store import ENDED, Format1, RunFacts, TaskFacts

FIRE_TIME = 1893520800  # 2030-01-01T18:00Z


@dataclass
class Task:
    version: int
    retries: int
    max_tries: int
    state: str | None = None
    try_number: int = 0
    deferral: object = None
    xcom: dict = field(default_factory=dict)


class MemoryStore:
    """One run. `airflow` is the simulation that holds them all."""

    def __init__(self, airflow, number, dag_id, run_id, conf):
        self.airflow, self.number, self.dag_id, self.run_id, self.conf = airflow, number, dag_id, run_id, conf
        self.state, self.clear_number, self.last_clear = "queued", 0, (0, False)
        self.sections, self.instances, self.note, self.start = {}, {}, "", 1
        self.take_latest_version()

    @property
    def dag(self):
        return self.airflow.versions[self.dag_id][-1]

    def take_latest_version(self):
        version = len(self.airflow.versions[self.dag_id]) - 1
        for key, instance in self.instances.items():
            if split_key(key)[0] not in self.dag.task_dict:
                instance.state = "removed"
            elif instance.state == "removed" and "[" not in key:
                instance.state = None
            if instance.state not in ("success", "failed", "skipped", "upstream_failed", "removed"):
                instance.version = version
        for task in self.dag.tasks:
            if not self.keys_of([task.task_id]):
                self.instances[task.task_id] = Task(version, task.retries, task.retries)

    def keys_of(self, names):
        """A mapped task's name stands for all of its instances."""
        return [key for key in self.instances if key in names or split_key(key)[0] in names]

    def clear(self, task_ids, *, whole=False):
        self._clear(self.keys_of(task_ids))
        self.clear_number, self.last_clear = self.clear_number + 1, (time.time(), whole)
        self.state = "running" if self.state == "running" else "queued"
        self.take_latest_version()

    def _clear(self, keys):
        for instance in map(self.instances.get, keys):
            if instance.state in ("running", "restarting"):
                instance.state = "restarting"
            else:
                instance.state, instance.deferral, instance.xcom = None, None, {}
                instance.max_tries = instance.try_number + instance.retries

    # runs.store.RunStore

    def reset_tasks(self, task_ids):
        self._clear([key for key in self.keys_of(task_ids) if self.instances[key].state not in (None, "removed")])

    @property
    def facts(self):
        return RunFacts(
            self.number,
            self.dag_id,
            self.run_id,
            self.state,
            self.clear_number,
            self.conf,
            False,
            1,
            self.start,
            None,
            FIRE_TIME,
        )

    def read(self, section, keys=None, *, run_number=None):
        owner = next((run for run in self.airflow.runs.values() if run.number == (run_number or self.number)), None)
        rows = owner.sections.get(section, {}) if owner else {}
        return dict(rows) if keys is None else {key: rows[key] for key in keys if key in rows}

    def write(self, section, rows):
        self.sections.setdefault(section, {}).update(rows)

    def delete(self, section):
        self.sections.pop(section, None)

    def encrypt(self, text):
        return base64.b85encode(text.encode()).decode()

    def decrypt(self, text):
        return base64.b85decode(text).decode()

    def format_1(self):
        return Format1({}, {})

    def tasks(self):
        rank = {"removed": 0, "skipped": 1, "success": 2, "upstream_failed": 3, "failed": 4, "running": 6}
        ranked = sorted(self._facts().items(), key=lambda each: rank.get(each[1].state, 5))
        return {split_key(key)[0]: facts for key, facts in ranked}

    def mapped_tasks(self, task_id, index=None):
        found = {split_key(key): facts for key, facts in self._facts().items()}
        return {n: facts for (name, n), facts in found.items() if name == task_id and n >= 0 and index in (None, n)}

    def _facts(self):
        return {
            task_id: TaskFacts(each.state, each.try_number, each.max_tries, None, None, f"{each.version:04}")
            for task_id, each in self.instances.items()
        }

    def outline(self, dag_version=""):
        return Outline.of(self.airflow.versions[self.dag_id][int(dag_version or -1)])

    def was_cleared_whole(self, since):
        return self.last_clear[0] > since and self.last_clear[1]

    def set_task_states(self, states):
        for key in self.keys_of(states):
            instance = self.instances[key]
            if state := states.get(key) or (instance.state not in ENDED and states[split_key(key)[0]]):
                instance.state, instance.deferral = state, None

    def end_as_failed(self, *, at_once):
        if at_once or self.state != "running":
            self.state = "failed"

    def clear_tasks(self, task_ids, parent):
        self.clear(
            [key for key in self.keys_of(task_ids) if self.instances[key].state in ("failed", "upstream_failed")]
        )

    def replace_note(self, old, new):
        self.note = new if self.note == old else self.note

    def other(self, dag_id, run_id, *, lock=False):
        return self.airflow.runs.get((dag_id, run_id))

    def has_dag(self, dag_id):
        return dag_id in self.airflow.versions

    def require_runnable(self, dag_id, called):
        if dag_id not in self.airflow.versions:
            raise BadInput(f"the file of {called} is gone")

    def start_child(self, dag_id, run_id):
        return self.airflow.trigger(dag_id, run_id=run_id)

    def set_conf(self, conf):
        self.conf = conf
