"""What a client sends, as a form or as JSON."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AliasChoices, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

_CENTURY = 100 * 365 * 86_400_000

Long = Annotated[int, Field(ge=-(2**63), lt=2**63)]
Time = Annotated[int, Field(ge=-_CENTURY, le=80 * _CENTURY)]
Pattern = Annotated[str, Field(max_length=1000)]
# Java can send half of a surrogate pair, which Airflow cannot store.
Text = Annotated[str, AfterValidator(lambda text: text.encode(errors="replace").decode())]


class Form(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, defer_build=True)


class OldLogin(Form):
    app_name: str
    password: str = ""


class Login(Form):
    app_name: str
    encrypted_password: str = ""
    encrypt_type: str = "none"


class OfJob(Form):
    job_id: Long


class OfWorkflow(Form):
    workflow_id: Long


class OfInstance(Form):
    instance_id: Long


class OfWfInstance(Form):
    wf_instance_id: Long


class OfNode(OfWfInstance):
    node_id: Annotated[Long, Field(ge=0)]


class Start(Form):
    text: Text = Field(default="", validation_alias=AliasChoices("instanceParams", "initParams"))
    delay: int = Field(default=0, le=_CENTURY)
    outer_key: Text | None = None
    extend_value: Text | None = None


class Query(Form):
    """A filter that is not listed is refused, since without it the answer would be wrong."""

    model_config = ConfigDict(extra="forbid")

    app_id_eq: Long | None = Field(default=None, exclude=True)  # The login says which app it is.

    @property
    def filters(self) -> dict[str, Any]:
        return self.model_dump(by_alias=True, exclude_none=True)


class JobQuery(Query):
    id_eq: Long | None = None
    id_lt: Long | None = None
    id_gt: Long | None = None
    job_name_eq: str | None = None
    job_name_like: Pattern | None = None
    job_description_like: Pattern | None = None
    job_params_like: Pattern | None = None
    time_expression_type_in: list[int] | None = None
    execute_type_in: list[int] | None = None
    processor_type_in: list[int] | None = None
    processor_info_eq: str | None = None
    processor_info_like: Pattern | None = None
    status_in: list[int] | None = None
    next_trigger_time_gt: Long | None = None
    next_trigger_time_lt: Long | None = None
    dispatch_strategy_eq: int | None = None
    tag_eq: str | None = None


class InstanceQuery(Query):
    instance_id_eq: Long | None = None
    instance_id_lt: Long | None = None
    instance_id_gt: Long | None = None
    outer_key_eq: str | None = None
    job_id_eq: Long | None = None
    status_in: list[int] | None = None
    gmt_create_lt: Time | None = None
    gmt_create_gt: Time | None = None
    gmt_modified_lt: Time | None = None
    gmt_modified_gt: Time | None = None

    index: int = Field(default=0, ge=0, le=1_000_000)
    page_size: int = Field(default=10, ge=1, le=1000)
    sort_by: Literal["", "id", "instanceId", "gmtCreate", "expectedTriggerTime", "gmtModified"] = ""
    asc: bool = False
