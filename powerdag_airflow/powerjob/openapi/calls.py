"""What each method of the client does, by the name of its route."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from pydantic import ValidationError

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.validation import summary
from powerdag_airflow.powerjob.openapi import directory, filters, forms, labels, shapes
from powerdag_airflow.powerjob.openapi.airflow_api import AirflowApi, Json, for_each, ours
from powerdag_airflow.powerjob.openapi.directory import Target
from powerdag_airflow.powerjob.openapi.instance_query import Search
from powerdag_airflow.powerjob.openapi.instances import Instance, Instances
from powerdag_airflow.powerjob.openapi.logins import Caller

AnyForm = TypeVar("AnyForm", bound=forms.Form)

_IN_FILES = "jobs and workflows are files in Airflow's dags folder now, so {} is refused; {}"
_EDITS = ("saveJob", "copyJob", "deleteJob", "saveWorkflow", "copyWorkflow", "deleteWorkflow", "addWorkflowNode")
# Pausing is no stand-in: it would also freeze the runs under way, and those that callers and parents start.
_SWITCHES = ("enableJob", "disableJob", "enableWorkflow", "disableWorkflow")
REFUSED = {
    **{name: _IN_FILES.format(name, "change the file instead") for name in _EDITS},
    **{name: _IN_FILES.format(name, 'set "enable" in the file instead') for name in _SWITCHES},
    "exportJob": _IN_FILES.format("exportJob", "copy the file instead"),
}


def parse(kind: type[AnyForm], fields: Json) -> AnyForm:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise BadInput(f"the gateway cannot answer this call: {summary(error)[:1000]}") from None


@dataclass
class Call:
    """One call of a client that has logged in."""

    airflow: AirflowApi
    instances: Instances
    caller: Caller
    fields: Json
    given_up: Callable[[], Awaitable[bool]]

    async def run_job(self) -> int:
        return await self._start(await self._job())

    async def run_workflow(self) -> int:
        return await self._start(await self._workflow())

    async def fetch_job(self) -> Json:
        return await self._job_fields(await self._job())

    async def fetch_workflow(self) -> Json:
        target = await self._workflow()
        return shapes.workflow(target, await self._outline(target))

    async def fetch_all_jobs(self) -> list[Json]:
        return await self._jobs({})

    async def query_jobs(self) -> list[Json]:
        return await self._jobs(parse(forms.JobQuery, self.fields).filters)

    async def stop_instance(self) -> None:
        await self.instances.stop(await self._instance())

    async def cancel_instance(self) -> None:
        await self.instances.cancel(await self._instance())

    async def retry_instance(self) -> None:
        await self.instances.retry(await self._instance())

    async def fetch_instance(self) -> Json:
        instance = await self._instance()
        return shapes.job_instance(instance, await self.instances.view(instance))

    async def fetch_instance_status(self) -> int:
        return int((await self.fetch_instance())["status"])

    async def query_instances(self) -> Json:
        query = parse(forms.InstanceQuery, self.fields)
        return await Search(self.airflow, self.instances, self.caller.app, query).page()

    async def stop_wf_instance(self) -> None:
        await self.instances.stop(await self._wf_instance())

    async def retry_wf_instance(self) -> None:
        await self.instances.retry(await self._wf_instance())

    async def mark_node(self) -> None:
        await self.instances.mark_success(await self._wf_instance(), parse(forms.OfNode, self.fields).node_id)

    async def fetch_wf_instance(self) -> Json:
        instance = await self._wf_instance()
        return shapes.workflow_instance(instance, await self.instances.view(instance))

    async def _job(self) -> Target:
        return await directory.target(self.airflow, self.caller.app, "job", parse(forms.OfJob, self.fields).job_id)

    async def _workflow(self) -> Target:
        number = parse(forms.OfWorkflow, self.fields).workflow_id
        return await directory.target(self.airflow, self.caller.app, "workflow", number)

    async def _instance(self) -> Instance:
        return await self.instances.find(self.caller.app, "job", parse(forms.OfInstance, self.fields).instance_id)

    async def _wf_instance(self) -> Instance:
        number = parse(forms.OfWfInstance, self.fields).wf_instance_id
        return await self.instances.find(self.caller.app, "workflow", number)

    async def _start(self, target: Target) -> int:
        asked = parse(forms.Start, self.fields)
        return await self.instances.start(target, asked, by_old_client=self.caller.is_old, given_up=self.given_up)

    async def _outline(self, target: Target) -> Json:
        outline: Json = (await self.airflow.get(ours(target.dag_id)))["outline"]
        if target.is_stale or labels.OUTLINE_KEY not in outline:
            raise BadInput(f"the workflow file of {target} is gone or has faults")
        return outline

    async def _job_fields(self, target: Target) -> Json:
        return shapes.job(target, await self._outline(target))

    async def _jobs(self, query: Json) -> list[Json]:
        found = await directory.targets(self.airflow, self.caller.app, "job")
        likely = [each for each in found if not each.is_stale and filters.passes({"id": each.id}, query)]
        return [job for job in await for_each(likely, self._job_fields) if filters.passes(job, query)]


ANSWERED: dict[str, Callable[[Call], Awaitable[object]]] = {
    "runJob": Call.run_job,
    "runJob2": Call.run_job,
    "fetchJob": Call.fetch_job,
    "fetchAllJob": Call.fetch_all_jobs,
    "queryJob": Call.query_jobs,
    "stopInstance": Call.stop_instance,
    "cancelInstance": Call.cancel_instance,
    "retryInstance": Call.retry_instance,
    "fetchInstanceStatus": Call.fetch_instance_status,
    "fetchInstanceInfo": Call.fetch_instance,
    "queryInstance": Call.query_instances,
    "runWorkflow": Call.run_workflow,
    "fetchWorkflow": Call.fetch_workflow,
    "stopWfInstance": Call.stop_wf_instance,
    "retryWfInstance": Call.retry_wf_instance,
    "markWorkflowNodeAsSuccess": Call.mark_node,
    "fetchWfInstanceInfo": Call.fetch_wf_instance,
}
