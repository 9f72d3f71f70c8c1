"""Airflow's assets as a file names them, checked without loading Airflow."""

import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, model_validator

from powerdag_airflow.core.model.fields import HINTS, FileModel, about

LONGEST = 1500
"""The size of Airflow's columns."""


class AssetName(FileModel):
    """Text alone is both the name and the URI, as in Airflow's `Asset("orders")`."""

    model_config = ConfigDict(extra="forbid", json_schema_extra={HINTS: {"bare": "name"}})

    name: str = about("Name", default="")
    uri: str = about("URI", default="")

    @model_validator(mode="after")
    def _check(self) -> "AssetName":
        if not (self.name or self.uri):
            raise ValueError("should be an asset's name or URI")
        for text in filter(None, (self.name, self.uri)):
            if len(text) > LONGEST or not text.isprintable() or text.isspace():
                raise ValueError(f"should be up to {LONGEST:,} printable characters, and not blank")
            if text in ("self", "context") or text.lower().startswith("airflow:"):
                raise ValueError(f'cannot be "{text}", which Airflow reserves')
            if re.match(r"[^/]*//[^/@]*:[^/]*@", text):
                raise ValueError("holds a password, which everyone who sees the asset could read; leave it out")
            if "${" in text or "{{" in text:
                raise ValueError("cannot hold a placeholder: Airflow must know an asset before any run")
        return self

    def __str__(self) -> str:
        return self.name or self.uri


def _named(value: object) -> object:
    return {"name": value} if isinstance(value, str) else value


def _listed(value: object) -> object:
    return [value] if isinstance(value, str | dict) else value


NamedAsset = Annotated[AssetName, BeforeValidator(_named, json_schema_input_type=str | AssetName)]
Assets = Annotated[
    tuple[NamedAsset, ...], BeforeValidator(_listed, json_schema_input_type=NamedAsset | tuple[NamedAsset, ...])
]


class AssetCondition(FileModel):
    """The updates that start a workflow: of every asset in `all`, or of one in `any`."""

    model_config = ConfigDict(extra="forbid")

    all: Assets = about("All of", default=())
    any: Assets = about("Any of", default=())

    @model_validator(mode="after")
    def _check(self) -> "AssetCondition":
        if bool(self.all) == bool(self.any):
            raise ValueError('should be a list of assets, or {"any": [...]} to start on each one alone')
        return self

    def assets(self) -> Iterator[AssetName]:
        yield from dict.fromkeys(self.all or self.any)


def _condition(value: Any) -> object:
    is_condition = isinstance(value, dict) and not value.keys() & {"name", "uri"}
    return value if is_condition else {"all": value} if value else None


StartOn = Annotated[AssetCondition | None, BeforeValidator(_condition, json_schema_input_type=Assets | AssetCondition)]
