"""Runs as PowerJob's instances: starting one, finding it again by its id, and operating it."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

from powerdag_airflow.core.errors import BadInput, NotFound
from powerdag_airflow.powerjob import instance_ids
from powerdag_airflow.powerjob.instance_ids import iso, millis
from powerdag_airflow.powerjob.openapi import directory, start_text
from powerdag_airflow.powerjob.openapi.airflow_api import AirflowApi, Json, Unanswered, core, ours
from powerdag_airflow.powerjob.openapi.directory import Target
from powerdag_airflow.powerjob.openapi.forms import Start
from powerdag_airflow.powerjob.openapi.labels import Kind

EVERY_DAG = "~"
_NOTE = re.compile(r"From powerjob-client:\n```\n(\{.*\})\n```")
_NOTE_CHARS = 1000  # Airflow's column.


@dataclass(frozen=True)
class Instance:
    target: Target
    run: Json
    """As Airflow lists it."""

    @property
    def id(self) -> int:
        return instance_ids.in_run_id(self.run_id) or instance_ids.of_other_run(self.target.id, self.due)

    @property
    def run_id(self) -> str:
        return str(self.run["dag_run_id"])

    @property
    def due(self) -> int:
        return millis(self.run["run_after"])

    @property
    def noted(self) -> Json:
        """What a run has no other place for: "outerKey", "extendValue" and "canceled"."""
        if match := _NOTE.fullmatch(self.run["note"] or ""):
            with suppress(ValueError):
                return dict(json.loads(match[1]))
        return {}

    def core(self, *below: str) -> str:
        return core(self.target.dag_id, "dagRuns", self.run_id, *below)

    def ours(self, *below: str) -> str:
        return ours(self.target.dag_id, "runs", self.run_id, *below)


class Instances:
    def __init__(self, airflow: AirflowApi) -> None:
        self._airflow = airflow
        self._issuer = instance_ids.Issuer()

    async def start(
        self, target: Target, asked: Start, *, by_old_client: bool, given_up: Callable[[], Awaitable[bool]]
    ) -> int:
        target.require_runnable()
        body: Json = {}
        if asked.text:  # Reading a long one takes a while.
            body["initParams"] = await asyncio.to_thread(start_text.to_init_params, asked.text, target.kind)
        if noted := asked.model_dump(by_alias=True, include={"outer_key", "extend_value"}, exclude_none=True):
            if len(_note(noted | {"canceled": True})) > _NOTE_CHARS:
                raise BadInput("outerKey and extendValue are too long; about 900 ASCII characters fit in all")
            body["note"] = _note(noted)
        instance_id = self._issuer.next()
        due = instance_ids.time_of(instance_id) + max(asked.delay, 0)
        if asked.delay > 0 and target.kind == "job":
            await self._require_schedule_to_go_on(target, due)
        run_id = instance_ids.run_id_for(instance_id, by_old_client=by_old_client, outer_key=asked.outer_key)
        body |= {"runId": run_id, "runAfter": iso(due)}
        if await given_up():  # It is asking its next address by now, and the job would run twice.
            raise BadInput("the caller did not wait for the answer")
        try:
            # Airflow's own route would write the text to its audit log, with any password in it.
            await self._airflow.call("POST", ours(target.dag_id, "runs"), body)
        except Unanswered as error:
            raise Unanswered(f"{error}; the run may have started, as instance {instance_id}") from None
        return instance_id

    async def _require_schedule_to_go_on(self, target: Target, due: int) -> None:
        """Airflow counts a waiting run towards the DAG's cap, and at the cap it starts no scheduled run."""
        fires, cap = target.dag["next_dagrun_run_after"], target.dag["max_active_runs"]
        if fires and cap and millis(fires) < due:
            waiting = await self._airflow.get(core(target.dag_id, "dagRuns"), state="queued", limit=1)
            if waiting["total_entries"] + 1 >= cap:
                raise BadInput(
                    f"with this delay, waiting runs would fill the cap of {target} and hold its schedule up; "
                    'set "maxWfInstanceNum": 0 in its file'
                )

    async def find(self, app: str, kind: Kind, instance_id: int) -> Instance:
        if instance_ids.is_from_client(instance_id):
            for run in await self.runs_named(instance_id):
                if target := await directory.of_dag(self._airflow, run["dag_id"], app, kind):
                    return Instance(target, run)
        elif kind == "job" and (found := await self._find_by_time(app, instance_id)):
            return found
        raise NotFound(f'app "{app}" has no {kind} instance {instance_id} in Airflow')

    async def runs_named(self, instance_id: int) -> list[Json]:
        """Of any app. The bound on the time lets Airflow use an index."""
        since = iso(instance_ids.time_of(instance_id))
        page = await self._airflow.get(core(EVERY_DAG, "dagRuns"), run_id_pattern=instance_id, run_after_gte=since)
        return [run for run in page["dag_runs"] if instance_ids.in_run_id(run["dag_run_id"]) == instance_id]

    async def _find_by_time(self, app: str, instance_id: int) -> Instance | None:
        due = instance_ids.time_of(instance_id)
        for target in await directory.targets(self._airflow, app, "job"):
            if instance_ids.of_other_run(target.id, due) == instance_id:
                path = core(target.dag_id, "dagRuns")
                page = await self._airflow.get(path, run_after_gte=iso(due), run_after_lte=iso(due + 1))
                for run in page["dag_runs"]:
                    if (found := Instance(target, run)).id == instance_id:
                        return found
        return None

    async def view(self, instance: Instance) -> Json:
        """Its "report", and the "outline" that it follows."""
        return await self._airflow.get(instance.ours("view"))

    async def stop(self, instance: Instance) -> None:
        await self._airflow.call("POST", instance.ours("stop"))

    async def cancel(self, instance: Instance) -> None:
        if instance.run["state"] != "queued":
            raise BadInput(f"instance {instance.id} is no longer waiting, so it cannot be cancelled")
        note = {"note": _note(instance.noted | {"canceled": True})}
        await self._airflow.call("PATCH", instance.core(), note, {"update_mask": "note"})
        await self.stop(instance)
        if (await self._airflow.get(instance.core()))["start_date"]:
            raise BadInput(f"instance {instance.id} had just begun, so it was stopped and not cancelled")

    async def retry(self, instance: Instance) -> None:
        if instance.target.kind == "job" and instance.run["state"] == "success":  # PowerJob runs such a job again.
            instance.target.require_runnable()
            await self._airflow.call("POST", instance.core("clear"), {"dry_run": False, "run_on_latest_version": True})
        else:
            await self._airflow.call("POST", instance.ours("retry"))

    async def mark_success(self, instance: Instance, node_id: int) -> None:
        await self._airflow.call("POST", instance.ours("nodes", str(node_id), "mark-success"))


def _note(noted: Json) -> str:
    """Airflow shows a note as Markdown. On one line of a code block, the caller's text stays text."""
    return f"From powerjob-client:\n```\n{json.dumps(noted)}\n```"
