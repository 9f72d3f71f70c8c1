"""`queryInstanceInfo`: a page of an app's job instances.

Airflow filters, sorts and pages by job, due time and its own states. Any other query reads all the runs that those
leave, and is finished here.
"""

from powerdag_airflow.core.errors import BadInput, NotFound
from powerdag_airflow.powerjob import instance_ids
from powerdag_airflow.powerjob.instance_ids import iso
from powerdag_airflow.powerjob.openapi import directory, filters, shapes
from powerdag_airflow.powerjob.openapi.airflow_api import AirflowApi, Json, core, for_each, ours
from powerdag_airflow.powerjob.openapi.forms import InstanceQuery
from powerdag_airflow.powerjob.openapi.instances import EVERY_DAG, Instance, Instances

MOST_RUNS = 1000

_STATUSES = {"queued": {1}, "running": {3}, "success": {5}, "failed": {4, 9, 10}}
_USUAL = {"queued": "WAITING", "running": "RUNNING", "success": "SUCCEED", "failed": "FAILED"}
_TOO_MANY = f"this query has to read over {MOST_RUNS:,} runs; narrow it with jobIdEq or gmtCreateGt"


class Search:
    def __init__(self, airflow: AirflowApi, instances: Instances, app: str, query: InstanceQuery) -> None:
        self._airflow, self._instances, self._app, self._query = airflow, instances, app, query
        wanted = set().union(*_STATUSES.values()) if query.status_in is None else set(query.status_in)
        self._states = [state for state, statuses in _STATUSES.items() if statuses & wanted]
        self._splits_failed = "failed" in self._states and not _STATUSES["failed"] <= wanted
        self._descending = bool(query.sort_by) and not query.asc

    async def page(self) -> Json:
        query = self._query
        first = query.index * query.page_size
        if self._airflow_can_answer():
            found, total = await self._listed(first, query.page_size)
        else:
            matching = await self._sifted(await self._candidates())
            found, total = matching[first : first + query.page_size], len(matching)
        views = await for_each(found, self._instances.view)
        return {
            "index": query.index,
            "pageSize": query.page_size,
            "totalPages": -(-total // query.page_size),
            "totalItems": total,
            "data": list(map(shapes.job_instance, found, views)),
        }

    def _airflow_can_answer(self) -> bool:
        of_ours = any(key.startswith(("instanceId", "outerKey", "gmtModified")) for key in self._query.filters)
        return not (of_ours or self._splits_failed or self._query.sort_by == "gmtModified")

    async def _targets(self) -> dict[str, directory.Target]:
        found = await directory.targets(self._airflow, self._app, "job", self._query.job_id_eq)
        return {target.dag_id: target for target in found}

    async def _listed(self, offset: int, limit: int) -> tuple[list[Instance], int]:
        query, targets = self._query, await self._targets()
        if not (targets and self._states):  # Airflow would take an empty list for no filter.
            return [], 0
        after = [query.gmt_create_gt]
        if query.instance_id_gt is not None:  # No run is due before the time in its id.
            after.append(instance_ids.time_of(query.instance_id_gt) - 1)
        since = max((each for each in after if each is not None), default=None)
        body = {
            "dag_ids": list(targets),
            "states": self._states,
            "run_after_gte": None if since is None else iso(since + 1),
            "run_after_lt": None if query.gmt_create_lt is None else iso(query.gmt_create_lt),
            "order_by": "-run_after" if self._descending else "run_after",
            "page_offset": offset,
            "page_limit": limit,
        }
        page = await self._airflow.call("POST", core(EVERY_DAG, "dagRuns", "list"), body)
        return _instances(page["dag_runs"], targets), page["total_entries"]

    async def _candidates(self) -> list[Instance]:
        query = self._query
        if query.instance_id_eq is not None:
            try:
                return [await self._instances.find(self._app, "job", query.instance_id_eq)]
            except NotFound:
                return []
        if query.outer_key_eq is not None:
            mark = instance_ids.key_mark(query.outer_key_eq)
            runs = await self._airflow.get_all(core(EVERY_DAG, "dagRuns"), "dag_runs", run_id_pattern=mark)
            return _instances(runs, await self._targets())
        found, total = await self._listed(0, MOST_RUNS)
        if total > len(found):
            raise BadInput(_TOO_MANY)
        return found

    async def _sifted(self, candidates: list[Instance]) -> list[Instance]:
        wanted = self._query.filters
        listed = [(shapes.job_instance_as_listed(each), each) for each in candidates]
        listed.sort(key=lambda pair: pair[0][self._sort_field()], reverse=self._descending)
        left = [instance for record, instance in listed if filters.passes(record, wanted)]
        stopped = await self._stopped(left) if self._splits_failed else set()

        def status(instance: Instance) -> int:
            is_stopped = (instance.target.dag_id, instance.run_id) in stopped
            reported = "STOPPED" if is_stopped else _USUAL[instance.run["state"]]
            return shapes.JOB_STATUS[shapes.job_status(instance, reported)]

        return [instance for instance in left if filters.passes({"status": status(instance)}, wanted)]

    def _sort_field(self) -> str:
        return "gmtModified" if self._query.sort_by == "gmtModified" else "gmtCreate"

    async def _stopped(self, instances: list[Instance]) -> set[tuple[str, str]]:
        """To Airflow a stopped run has failed. Our own list of a DAG's runs tells them apart."""
        times: dict[str, list[int]] = {}
        for instance in instances:
            if instance.run["state"] == "failed":
                times.setdefault(instance.target.dag_id, []).append(instance.due)

        async def of_dag(dag_id: str) -> set[tuple[str, str]]:
            bounds = {"since": iso(min(times[dag_id])), "until": iso(max(times[dag_id]) + 1)}
            runs = (await self._airflow.get(ours(dag_id, "runs"), status="STOPPED", limit=MOST_RUNS, **bounds))["runs"]
            if len(runs) == MOST_RUNS:
                raise BadInput(_TOO_MANY)
            return {(dag_id, run["runId"]) for run in runs}

        return set().union(*await for_each(times, of_dag))


def _instances(runs: list[Json], targets: dict[str, directory.Target]) -> list[Instance]:
    return [Instance(targets[run["dag_id"]], run) for run in runs if run["dag_id"] in targets]
