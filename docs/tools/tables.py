"""Writes the manual's tables of fields and commands, from the models and the command parser. scripts/docs runs it.

A page asks for a table with `<!-- generated: NAME -->`, and all from there to `<!-- end -->` is rewritten.
"""

import argparse
import json
import re
from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum
from functools import partial
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from powerdag_airflow import cli
from powerdag_airflow.core.model import Defaults, Edge, ForEach, Job, Node, Workflow
from powerdag_airflow.core.model.settings import TaskSettings, WorkflowSettings

DOCS = Path(__file__).parents[1]
MARKED = re.compile(r"(<!-- generated: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)

FIELD_PAGES = {
    "airflow": "#airflow-settings",
    "alarms": "alarms.md",
    "allowOverride": "migration.md#standalone-jobs",
    "execution": "workflow-files.md#fused-runs",
    "forEach": "for-each.md",
    "interpolate": "passing-values.md#context-values-in-parameters",
    "isolateContext": "passing-values.md#to-a-child-workflow-and-back",
    "language": "decisions.md",
    "lateAfter": "alarms.md",
    "lifeCycle": "schedules.md",
    "outlets": "schedules.md#assets",
    "pool": "workflow-files.md#pools",
    "pools": "workflow-files.md#pools",
    "process": "jobs.md#stops-and-time-limits",
    "processorInfo": "jobs.md",
    "runOn": "jobs.md#where-a-job-runs",
    "runWhen": "after-a-failure.md",
    "standalone": "migration.md#standalone-jobs",
    "startOn": "schedules.md#assets",
    "timeExpression": "schedules.md",
    "timeExpressionType": "schedules.md",
    "timezone": "jobs.md#time-zone",
    "Node.params": "passing-values.md#to-a-child-workflow-and-back",
    "Workflow.params": "parameters.md",
}
COMMAND_PAGES = {
    "init": "deploying.md#the-importer-and-the-loader",
    "check": "missing-dags.md",
    "run": "#running-in-process",
    "next": "schedules.md",
    "schema": "rest-api.md#json-schema-of-a-workflow-file",
    **dict.fromkeys(["run-now", "status", "stop", "retry", "mark-success"], "failed-runs.md#on-airflow"),
    **dict.fromkeys(["import", "export", "cutover", "ties"], "migration.md"),
    "gateway": "java-workers.md",
}


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def prose(text: str) -> str:
    """Plain text as Markdown, in which `node_<nodeId>` would be a tag and `${key}` a formula."""
    return re.sub(r"\w*<\w+>|\$\{?\w+\}?|\{.*?\}|--[\w-]+", r"`\g<0>`", text)


def sentence(text: str) -> str:
    return prose(text[:1].upper() + text[1:])


def linked(text: str, page: str | None) -> str:
    return f"[{text}]({page})" if page else text


def choices(annotation: object) -> Iterator[str]:
    if get_origin(annotation) is Literal:
        yield from (f"`{value}`" for value in get_args(annotation))
    elif isinstance(annotation, type) and issubclass(annotation, IntEnum):
        yield from (f"`{member.name}` ({member.value})" for member in annotation)
    else:
        yield from (choice for inner in get_args(annotation) for choice in choices(inner))


def default(field: FieldInfo) -> str:
    if field.is_required():
        return "Required"
    if isinstance(field.default, IntEnum):
        return f"`{field.default.name}`"
    if field.default in (None, "", (), {}):
        return ""
    return f"`{field.default if isinstance(field.default, str) else json.dumps(field.default)}`"


def field_row(model: type[BaseModel], field: FieldInfo) -> list[str]:
    if not field.description:
        raise ValueError(f"{model.__name__}.{field.alias} needs a description")
    page = FIELD_PAGES.get(f"{model.__name__}.{field.alias}") or FIELD_PAGES.get(str(field.alias))
    values = ", ".join(choices(field.annotation))
    meaning = prose(field.description) + (f" One of {values}." if values else "")
    return [linked(f"`{field.alias}`", page), default(field), meaning]


def fields(model: type[BaseModel]) -> str:
    in_order = sorted(model.model_fields.values(), key=lambda field: not field.is_required())
    return table(["Field", "Default", "Meaning"], (field_row(model, field) for field in in_order))


def names(keys: Iterable[object]) -> str:
    return ", ".join(f"`{key}`" for key in keys) + "."


def argument(action: argparse.Action) -> str:
    """As it is typed, such as `--workflow ID...`."""
    value = "/".join(action.choices) if action.choices else str(action.metavar or action.dest.upper())
    value = {0: "", "+": f"{value}...", "?": f"[{value}]"}.get(action.nargs, value)
    return " ".join([*action.option_strings, value]).strip()


def command(name: str) -> str:
    parser = argparse.ArgumentParser(add_help=False)
    cli.module_of(name).configure(parser)
    actions = [action for action in parser._actions if action.help != argparse.SUPPRESS]
    usage = " ".join(["powerdag", name, *(argument(action) for action in actions if not action.option_strings)])
    listed = [action for action in actions if action.help or action.option_strings]
    rows = [[f"`{argument(action)}`", sentence((action.help or "") % vars(action))] for action in listed]
    guide = f" See [the guide]({COMMAND_PAGES[name]})." if name in COMMAND_PAGES else ""
    parts = [f"### powerdag {name}", f"`{usage}`", f"{sentence(cli.COMMANDS[name])}.{guide}"]
    return "\n\n".join([*parts, table(["Argument", "Meaning"], rows)] if rows else parts)


TABLES: dict[str, Callable[[], str]] = {
    "workflow": partial(fields, Workflow),
    "node": partial(fields, Node),
    "for-each": partial(fields, ForEach),
    "edge": partial(fields, Edge),
    "job": partial(fields, Job),
    "task settings": lambda: names(TaskSettings.model_fields),
    "dag settings": lambda: names(key for key in WorkflowSettings.model_fields if key not in TaskSettings.model_fields),
    "defaults": lambda: names(field.alias for field in Defaults.model_fields.values()),
    "commands": lambda: "\n\n".join(map(command, cli.COMMANDS)),
}


def stale_pages() -> Iterator[tuple[Path, str]]:
    """Each page whose tables are out of date, with the text that it should have."""
    for page in sorted(DOCS.glob("*.md")):
        text = page.read_text("utf-8")
        if (fresh := MARKED.sub(lambda mark: f"{mark[1]}\n{TABLES[mark[2]]()}\n\n{mark[3]}", text)) != text:
            yield page, fresh


if __name__ == "__main__":
    for stale, fresh_text in stale_pages():
        stale.write_text(fresh_text, "utf-8")
        print(f"Rewrote {stale.relative_to(DOCS.parent)}")
