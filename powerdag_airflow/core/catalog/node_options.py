"""Checks that "runWhen", "forEach" and "params" stand on nodes where they can work."""

from powerdag_airflow.core import decisions
from powerdag_airflow.core.catalog.declared import Findings
from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.core.model import NodeType
from powerdag_airflow.core.rules import Graph


def check(graph: Graph, findings: Findings) -> None:
    for node_id in graph.handlers:
        if graph.nodes[node_id].run_when == "failed" and not graph.parents[node_id]:
            problem = '"runWhen" is "failed", but no node is above it; add an edge from the nodes that it answers for'
            findings.fault(problem, graph.nodes[node_id])
    for node in graph.nodes.values():
        if node.params and node.node_type is not NodeType.NESTED_WORKFLOW:
            findings.warn('"params" has no effect except on a nested node; did you mean "nodeParams"?', node)
        if node.for_each and node.node_type is NodeType.DECISION:
            findings.fault('a decision has one answer, so it cannot have "forEach"', node)
        elif node.for_each and node.enable:
            try:
                decisions.check(node.for_each.items, "jmespath")
            except BadInput as error:
                findings.fault(f'"items" of "forEach" is not JMESPath: {error}', node)
