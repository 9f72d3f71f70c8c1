"""Print a workflow as Mermaid or DOT."""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

from powerdag_airflow.cli.output import plain
from powerdag_airflow.core.catalog import Plan, Step, load
from powerdag_airflow.core.model import NodeType
from powerdag_airflow.core.rules import task_id, tolerant


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", type=Path)
    parser.add_argument("--workflow", metavar="ID", help="which workflow of a bundle")
    parser.add_argument("--format", choices=("mermaid", "dot"), default="mermaid", help="default: %(default)s")


def main(args: argparse.Namespace) -> int:
    print(*(_mermaid if args.format == "mermaid" else _dot)(load(args.file, args.workflow)), sep="\n")
    return 0


def _label(step: Step) -> str:
    node = step.node
    notes = ["disabled"] if not node.enable else ["may fail"] if tolerant(node) else []
    notes += {"succeeded": [], "always": ["always"], "failed": ["after a failure"]}[node.run_when]
    notes += [f"for each {node.for_each.key} in {node.for_each.items}"] if node.for_each else []
    notes += [f"with {', '.join(node.params)}"] if node.params and step.child else []
    return f"{step.name} ({', '.join(notes)})" if notes else step.name


def _edges(plan: Plan) -> Iterator[tuple[str, str, str]]:
    for edge in plan.graph.edges:
        side = edge.property.strip().lower() if edge.source in plan.graph.sides else ""
        yield task_id(edge.source), task_id(edge.target), side


def _assets(plan: Plan) -> tuple[dict[str, str], list[tuple[str, str]]]:
    """An id for each asset's name; and edges, from those that start the workflow and to those that it updates."""
    ids: dict[str, str] = {}

    def id_of(asset: object) -> str:
        return ids.setdefault(str(asset), f"asset_{len(ids) + 1}")

    roots = [task_id(node_id) for node_id in plan.steps if not plan.graph.parents[node_id]]
    starters = plan.workflow.start_on.assets() if plan.workflow.start_on else ()
    edges = [(id_of(asset), root) for asset in starters for root in roots]
    edges += [(task_id(node_id), id_of(asset)) for node_id, step in plan.steps.items() for asset in step.outlets]
    return ids, list(dict.fromkeys(edges))


def _mermaid_text(text: str) -> str:
    return re.sub(r"[^\w ().,?/-]", lambda mark: f"#{ord(mark[0])};", text)


def _dot_text(text: str) -> str:
    return re.sub(r'["\\]', r"\\\g<0>", plain(text)).replace("&", "&amp;").replace("\n", r"\n")


def _mermaid(plan: Plan) -> Iterator[str]:
    shapes = {NodeType.JOB: '["{}"]', NodeType.DECISION: '{{"{}"}}', NodeType.NESTED_WORKFLOW: '[["{}"]]'}
    yield "flowchart LR"
    for node_id, step in plan.steps.items():
        text = _mermaid_text(_label(step))
        yield f"    {task_id(node_id)}{shapes[step.node.node_type].format(text)}"
    for source, target, side in _edges(plan):
        yield f"    {source} -->{f'|{side}|' if side else ''} {target}"
    assets, edges = _assets(plan)
    yield from (f'    {asset_id}[("{_mermaid_text(name)}")]' for name, asset_id in assets.items())
    yield from (f"    {source} -.-> {target}" for source, target in edges)


def _dot(plan: Plan) -> Iterator[str]:
    shapes = {NodeType.JOB: "box", NodeType.DECISION: "diamond", NodeType.NESTED_WORKFLOW: "box3d"}
    yield "digraph {\n    rankdir=LR"
    for node_id, step in plan.steps.items():
        text = _dot_text(_label(step))
        style = "" if step.node.enable else ", style=dashed"
        yield f'    {task_id(node_id)} [label="{text}", shape={shapes[step.node.node_type]}{style}]'
    for source, target, side in _edges(plan):
        yield f"    {source} -> {target}" + (f' [label="{side}"]' if side else "")
    assets, edges = _assets(plan)
    yield from (f'    {asset_id} [label="{_dot_text(name)}", shape=cylinder]' for name, asset_id in assets.items())
    yield from (f"    {source} -> {target} [style=dotted]" for source, target in edges)
    yield "}"
