"""Moves one schedule between PowerJob and Airflow.

Either way it is switched off where it was, and seen to be off, before it is switched on. A failure half-way leaves
it off in both, and running the command again finishes the move. A quick beat would miss beats that way, so Airflow is
told beforehand from which moment it has it.
"""

import threading
import time
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta, timezone
from pathlib import Path

from powerdag_airflow.core.catalog import Catalog, Plan
from powerdag_airflow.core.errors import BadInput, PowerDagError
from powerdag_airflow.core.model import NodeType, standalone
from powerdag_airflow.core.schedules import Schedule, beats, schedule_of
from powerdag_airflow.powerjob import DEFAULT_CONN_ID, fire_times, records, saving
from powerdag_airflow.powerjob.client import Entity, connect
from powerdag_airflow.powerjob.clock import Clock
from powerdag_airflow.powerjob.entries import Entries, Entry, fetch

QUEUE_SECONDS = 32
"""PowerJob queues a run up to 30 seconds before it is due, and starts it even if the schedule is off by then."""

HANDOVER_SECONDS = 15
"""In which Airflow reads a changed file, on the settings that we ship."""

MAX_SKEW_SECONDS = 300

_editing = threading.Lock()  # Schedules that move at once may share a bundle.


class Cutover:
    def __init__(self, entries: Entries, entry: Entry, conn_id: str | None, say: Callable[[str], None]) -> None:
        self.entries, self.entry = entries, entry
        self.conn_id = conn_id or self.entry.link.get("connId", DEFAULT_CONN_ID)
        self.client = connect(self.conn_id)
        self.say = say
        server_id = self.entry.id_on(self.client, self.conn_id)
        if server_id is None:
            raise BadInput(f'{self.entry} is not on the server of connection "{self.conn_id}"; import or export it')
        self.server_id = server_id
        self.clock = Clock.of(self.client)
        if abs(self.clock.ahead) > MAX_SKEW_SECONDS:
            raise PowerDagError(f"the server's clock is {self.clock.ahead:+.0f} s off this machine's; set them right")

    def check(self, catalog: Catalog, force: bool) -> Schedule:
        """Changes nothing. Raises BadInput if the schedule must not move."""
        plan = self._plan(catalog)
        schedule = schedule_of(plan.workflow)
        if schedule is None:
            raise BadInput(f"{self.entry} has no schedule to move")
        if not force and (doubts := list(self._reasons_to_refuse(plan, schedule, self._server_record()))):
            raise BadInput("\n".join([*doubts, "It was not moved. Import it again, or pass --force."]))
        return schedule

    def preview(self, schedule: Schedule, force: bool) -> str:
        """What a move would bring. Raises BadInput if that is other fire times than PowerJob's."""
        theirs = self._server_record()
        if self._stays_off(theirs):
            return "it is off in PowerJob, and would stay off"
        if self.entry.kind == "workflow" and theirs.get("timeExpressionType") != "CRON":
            change = "PowerJob fires only a workflow's CRON schedule, so this one would start to fire"
        elif (times := fire_times.compare(self.client, self.clock, schedule, theirs)).differ:
            change = str(times)
        else:
            return f"next at {times}"
        if not force:
            raise BadInput(f"{self.entry}: {change}. If that is meant, pass --force.")
        return change

    def to_airflow(self, schedule: Schedule) -> None:
        """`schedule` is what `check` gave."""
        theirs = self._server_record()
        if self._stays_off(theirs):
            self._edit_file(enable=False, firesOnServer=False)
            self.say('It is off in PowerJob, so it stays off; to start it here, set "enable": true')
            return

        # The server queues nothing for a beat that a worker keeps, and ends that beat as the job is switched off.
        frequent = theirs.get("timeExpressionType") in standalone.FREQUENT
        margin = 0 if frequent else QUEUE_SECONDS + max(self.clock.ahead, 0)
        if records.fires(theirs) and frequent and beats.is_quick(schedule.kind, schedule.expression):
            self._hand_over()
        else:
            self._switch_off_and_wait(schedule, records.fires(theirs), margin)
        self.say("PowerJob: off")
        self._edit_file(enable=True, firesOnServer=False, leavingServer=False)
        following = schedule.next_after(_now())
        self.say(f"Airflow: on, once it has read {self.entry.path}, unless the DAG is paused")
        self.say(f"The next run is due at {following.isoformat()}" if following else "No run is due any more")

    def to_powerjob(self, wait_for_airflow: Callable[[Entry], None]) -> None:
        """`wait_for_airflow` returns when Airflow has read the file, and raises if it cannot tell."""
        theirs = self._server_record()
        if "status" in theirs or not records.is_scheduled(theirs):
            raise BadInput(f"{self.entry} has no schedule on the server to go back to; `powerdag export` sends one")
        self._edit_file(enable=False, firesOnServer=True, leavingServer=False, firesHereFrom=False)
        wait_for_airflow(self.entry)
        self.say("Airflow: off")
        time.sleep(max(-self.clock.ahead, 0))  # Or a slow server clock would repeat Airflow's last run.
        if not records.is_on(theirs := self._server_record()):
            if self.entry.kind == "schedule":
                self.client.call("enableJob", jobId=self.server_id)
            else:
                # enableWorkflow keeps the old next fire time, and would at once repeat a run that Airflow has made.
                saving.save_workflow(self.client, theirs | {"enable": True}, theirs)
        self.say("PowerJob: on, as the server defines it; `powerdag export` sends what was changed in the file")

    def _server_record(self) -> Entity:
        return fetch(self.client, self.entry.kind, self.server_id)

    def _stays_off(self, theirs: Entity) -> bool:
        return not (records.is_on(theirs) or records.is_on(self.entry.record) or self.entry.link.get("leavingServer"))

    def _plan(self, catalog: Catalog) -> Plan:
        """The schedule must not move to a workflow that Airflow cannot load."""
        checked = catalog.check([self.entry.path])
        plan = next((plan for plan in checked.plans if plan.dag_id == self.entry.dag_id), None)
        if plan is None:
            raise BadInput("\n".join(map(str, checked.faults or checked.warnings)))
        return plan

    def _reasons_to_refuse(self, plan: Plan, schedule: Schedule, theirs: Entity) -> Iterator[str]:
        if not self.clock.agrees_with(schedule.zone):
            yield f"{self.entry} has the time zone {schedule.zone}, and the server {self.clock}"
        if doubt := self.entry.why_stale(theirs):
            yield doubt
        by_dag_id = {entry.dag_id: entry for entry in self.entries.all} | {plan.dag_id: self.entry}
        used = {
            self.entries.used_by(by_dag_id[each.dag_id], node.node_type is NodeType.JOB, node.job_id): None
            for each in plan.family()
            for node in each.graph.nodes.values()
            if node.node_type is not NodeType.DECISION and node.job_id is not None
        }
        for entry in used:
            server_id = entry.id_on(self.client, self.conn_id)
            if server_id is not None and (doubt := entry.why_stale(fetch(self.client, entry.kind, server_id))):
                yield doubt

    def _wait_out_queued_runs(self, schedule: Schedule, margin: float, only_next: bool = False) -> None:
        """Wait out the fire times that PowerJob may have queued."""
        end = _now() + timedelta(seconds=margin)
        while (slot := schedule.next_after(_now())) and slot <= end:
            self.say(f"Waiting until {slot:%H:%M:%S}, a fire time that is left to PowerJob")
            time.sleep(max((slot - _now()).total_seconds(), 0) + 0.1)
            if only_next:
                return

    def _switch_off_and_wait(self, schedule: Schedule, is_on: bool, margin: float) -> None:
        if is_on:
            self._wait_out_queued_runs(schedule, margin, only_next=True)
            self._edit_file(leavingServer=True)  # So that a second try knows that it was we who switched it off.
            self._switch_off_on_server()
        self._wait_out_queued_runs(schedule, margin)
        self._require_off_on_server()

    def _hand_over(self) -> None:
        """Airflow takes the beat from the moment at which it is switched off on the server."""
        moment = _now() + timedelta(seconds=HANDOVER_SECONDS)
        self._edit_file(
            enable=True, firesOnServer=False, leavingServer=True, firesHereFrom=int(moment.timestamp() * 1000)
        )
        try:
            self.say(f"Airflow takes the beat over at {moment:%H:%M:%S} UTC")
            time.sleep(HANDOVER_SECONDS)
            self._switch_off_on_server()
            self._require_off_on_server()
        except BaseException:
            self._edit_file(enable=False, firesOnServer=True, firesHereFrom=False)
            raise

    def _require_off_on_server(self) -> None:
        # PowerJob writes a whole record back when it queues a run, which can undo a change made at that moment.
        if records.fires(self._server_record()):
            raise PowerDagError("the schedule is on in PowerJob again, so it stays off in Airflow; try once more")

    def _switch_off_on_server(self) -> None:
        if self.entry.kind == "schedule":
            self.client.call("disableJob", jobId=self.server_id)
        else:
            self.client.call("disableWorkflow", workflowId=self.server_id)

    def _edit_file(self, enable: bool | None = None, **marks: int) -> None:
        """Switch the schedule, and set or clear marks in the "powerjob" field."""
        with _editing:
            # Read again, since the file may have been edited while we waited.
            entry = choose(Entries(self.entries.root), self.entry.path, self.entry.dag_id)
            before = entry.to_bytes()
            if enable is not None:
                entry.record["enable"] = enable
            if enable:
                entry.record.pop("status", None)
            app_id, _, server_id = entry.origin
            # A saved reply has no such field yet.
            link = entry.link or {"connId": self.conn_id, "appId": app_id, "id": server_id}
            entry.record["powerjob"] = records.without(link, *marks) | {
                name: mark for name, mark in marks.items() if mark
            }
            if entry.to_bytes() != before:
                entry.save()


def yet_to_move(entries: Entries, conn_id: str | None) -> list[Entry]:
    """The imported schedules that PowerJob fired when they were last looked at."""
    return [
        entry
        for entry in entries.all
        if (entry.link.get("firesOnServer") or entry.link.get("leavingServer"))
        and conn_id in (None, entry.link.get("connId"))
    ]


def choose(entries: Entries, path: Path, name: str | None) -> Entry:
    workflows = [entry for entry in entries.of_file(path) if not entry.is_job]
    if not workflows:
        raise BadInput(f"{path} holds no workflow; a job's own schedule is in the file that ends in _schedule.json")
    chosen = [entry for entry in workflows if name in (None, str(entry.id), entry.dag_id)]
    if len(chosen) != 1:
        known = ", ".join(str(entry.id or entry.dag_id) for entry in workflows[:20])
        raise BadInput(f"{path}: choose one workflow with --workflow, from: {known}")
    return chosen[0]


def _now() -> datetime:
    return datetime.now(timezone.utc)
