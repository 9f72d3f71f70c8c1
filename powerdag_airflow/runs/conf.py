"""A run's conf, which holds its init params unless they are long or have a password in them.

MySQL's scheduler dies of a conf that it cannot sort, and anyone who may see a run can read its conf. So such init
params are stored with the run's other values, and the conf only names the run that has them.
"""

import json
from collections.abc import Mapping
from typing import Any

from powerdag_airflow.core import masking
from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.rules import initial_context
from powerdag_airflow.core.rules.init_params import init_text
from powerdag_airflow.runs.formats import RunStart
from powerdag_airflow.runs.values import Packer

KEY = "powerdag"
MAX_BYTES = 32_000


def init_params_of(conf: Mapping[str, Any] | None) -> Any:
    """A conf with no "initParams" is taken for the init params themselves."""
    conf = conf or {}
    if conf.get("initParams") is not None:
        return conf["initParams"]
    return _fields(conf) or None


def _fields(conf: Mapping[str, Any]) -> dict[str, Any]:
    """Airflow's Trigger form puts each parameter beside "initParams", with null for one that was left blank."""
    return {key: value for key, value in conf.items() if key not in (KEY, "initParams") and value is not None}


def context_of(conf: Mapping[str, Any]) -> dict[str, str]:
    """Raises BadInput."""
    return initial_context(_fields(conf) or None) | initial_context(conf.get("initParams"))


def pointing_at(run_id: str) -> dict[str, Any]:
    return {KEY: {"initParamsOf": run_id}}


def pointer_in(conf: Mapping[str, Any]) -> str | None:
    """The run that has this conf's init params. That is another run, if the conf was copied to start this one."""
    ours = conf.get(KEY)
    return (
        str(ours["initParamsOf"])
        if isinstance(ours, dict) and "initParamsOf" in ours and init_params_of(conf) is None
        else None
    )


def fits(conf: Mapping[str, Any]) -> bool:
    """Whether it may stay where it is."""
    if len(json.dumps(conf, default=str)) > MAX_BYTES:
        return False
    packer = Packer(0)
    start_of(conf, packer)
    return not any(value.shown for value in packer.new.values())


def start_of(conf: Mapping[str, Any], packer: Packer) -> RunStart:
    text = init_text(init_params_of(conf))
    if text is None:
        return RunStart()
    text = _storable(text)
    try:
        context, problem = {_storable(key): _storable(each) for key, each in context_of(conf).items()}, ""
    except BadInput as error:
        text, context, problem = text[:MAX_BYTES], {}, str(error)
    secrets = masking.secrets_in(text).union(*(masking.secrets_in_entry(*entry) for entry in context.items()))
    init_params = packer.pack(text, masking.mask(text, secrets), secrets) or text
    return RunStart(
        init_params=init_params, context=packer.entries(context, secrets), problem=masking.mask(problem, secrets)
    )


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()  # Half of a surrogate pair cannot be stored.
