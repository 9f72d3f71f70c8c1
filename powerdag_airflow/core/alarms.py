"""The entries of a workflow's "alarms": who is told, and of what. notifications/ sends them; see docs/alarms.md."""

import re
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, ValidationError

from powerdag_airflow.core import masking
from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.model import compact
from powerdag_airflow.core.model.fields import FileModel, Text, about
from powerdag_airflow.core.validation import summary

LATE = "LATE"
EVENTS = ("FAILED", "SUCCEED", "STOPPED", "RUNNING", LATE)

_SECRET_FIELDS = {"url", "webhook", "token", "accesstoken", "secret", "password"}


def _listed(value: object) -> object:
    """A list, from a list or from text with commas."""
    return [part.strip() for part in re.split("[,;]", value) if part.strip()] if isinstance(value, str) else value


def _event(value: object) -> str:
    name = str(value).strip().upper()
    if name not in EVENTS:
        raise ValueError("should be one of " + ", ".join(EVENTS))
    return name


def _shaped(pattern: str, example: str, text: str) -> str:
    if not re.fullmatch(pattern, text.strip()):
        raise ValueError(f"should look like {example}")
    return text.strip()


ConnId = Annotated[str, AfterValidator(partial(_shaped, r"[\w.-]+", "ops_hook, the id of an Airflow connection"))]
Address = Annotated[str, AfterValidator(partial(_shaped, r'[^\s@<>,;"]+@[^\s@<>,;"]+', "ops@example.com"))]
ClassName = Annotated[str, AfterValidator(partial(_shaped, r"[\w.]+:\w+", "my_module:MyNotifier"))]
Listed = BeforeValidator(_listed)
_CONNECTION = about("Connection", "The Airflow connection that has the address and the secret.")


class Channel(FileModel):
    model_config = ConfigDict(extra="forbid")

    on: Annotated[tuple[Annotated[str, BeforeValidator(_event)], ...], Listed] = about(
        "Tell of", default=("FAILED", LATE), options=EVENTS
    )


class Webhook(Channel):
    type: Literal["webhook"]
    conn_id: Annotated[ConnId, _CONNECTION]


class Mail(Channel):
    type: Literal["mail"]
    conn_id: Annotated[ConnId, _CONNECTION] = "smtp_default"
    to: Annotated[list[Address], Field(min_length=1), Listed, about("To")]


class DingTalk(Channel):
    type: Literal["dingtalk"]
    conn_id: Annotated[ConnId, _CONNECTION]
    at_mobiles: Annotated[tuple[Text, ...], Listed] = about("Mobiles to mention", default=())


class ChatRobot(Channel):
    type: Literal["wecom", "feishu"]
    conn_id: Annotated[ConnId, _CONNECTION]


class OwnNotifier(Channel):
    type: Literal["notifier"]
    notifier: Annotated[ClassName, about("Notifier class", example="my_module:MyNotifier")]
    args: dict[str, Any] = about("Arguments", default={})


AnyChannel = Webhook | Mail | DingTalk | ChatRobot | OwnNotifier
_KINDS: dict[str, type[AnyChannel]] = {"webhook": Webhook, "mail": Mail, "dingtalk": DingTalk, "notifier": OwnNotifier}
_KINDS |= {"wecom": ChatRobot, "feishu": ChatRobot}


def read(settings: dict[str, Any]) -> AnyChannel:
    """Raises BadInput, with a message that repeats no value."""
    kind = str(settings.get("type")).strip().lower()
    if kind not in _KINDS:
        raise BadInput(
            f'an alarm needs a "type", one of {", ".join(_KINDS)}, as in {{"type": "webhook", "connId": "ops_hook"}}'
        )
    if secret := next((key for key in settings if key.lower().replace("_", "") in _SECRET_FIELDS), None):
        raise BadInput(f'{kind} alarm: "{secret}" belongs in an Airflow connection; name that with "connId"')
    if masking.secrets_in(compact(settings.get("args", ""))):  # They are stored with the DAG, for anyone to read.
        raise BadInput(f'{kind} alarm: its "args" hold a password or token, which belongs in an Airflow connection')
    try:
        return _KINDS[kind].model_validate({**settings, "type": kind})
    except ValidationError as error:
        raise BadInput(f"{kind} alarm: {summary(error)}") from None
