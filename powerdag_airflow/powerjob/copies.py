"""Copies of jobs, for those that the server would not run rightly as they stand there.

The server retries an instance by its job's record. So the retry of a FIXED_RATE or FIXED_DELAY job becomes a second
beat that never ends, and a disabled job, as one that was cut over is, is not sent again when its worker dies. A copy
is enabled and has no schedule. Nor does the beat of its original count against its maxInstanceNum.
"""

from powerdag_airflow.core.model import standalone
from powerdag_airflow.powerjob import carrier, records, saving
from powerdag_airflow.powerjob.client import Client, Entity


def runnable(client: Client, theirs: Entity, params: str = "") -> Entity:
    """The job to start: this one, or a copy that is up to date. It has `params` as its own, unless they are blank."""
    job = records.of_job(theirs)
    other_params = bool(params.strip()) and params != job.get("jobParams")
    frequent = job.get("timeExpressionType") in standalone.FREQUENT
    if not (other_params or frequent or (job.get("instanceRetryNum", 0) > 0 and not records.is_on(job))):
        return theirs
    name = f"{carrier.PREFIX}copy of job {job['id']}" + (f" #{carrier.tag_of(params)}" if other_params else "")
    wanted = records.without(job, "id", "enable", *standalone.SCHEDULE) | {"jobName": name}
    if other_params:
        wanted["jobParams"] = params
    found = map(records.of_job, client.call("queryJob", {"appIdEq": client.app_id, "jobNameEq": name}))
    copy = min((each for each in found if "status" not in each), key=lambda each: each["id"], default={})
    if records.without(copy, "id") != wanted:
        copy["id"] = saving.save_job(client, wanted | {"id": copy.get("id")})
    return wanted | {"id": copy["id"]}
