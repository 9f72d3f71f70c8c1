/** What a run's view says of one of its nodes. */
import { type Look, nodeLook } from "../graph/looks";
import type { Lane, OutlineNode, Report, RunView, Status, Task } from "../types";

/** A node stays RUNNING through a retry delay or an approval, but to a reader it waits. */
export function lookOf(node: OutlineNode, run: Report, lane?: Lane): Look {
  const waits = lane?.now === "delay" || lane?.now === "person";
  return waits ? "WAITING" : nodeLook(node, run.nodes[node.id], run.status);
}

export const taskOf = (node: OutlineNode, { logs }: RunView): Task => ({
  dagId: logs.dagId,
  runId: logs.runId,
  taskId: logs.taskId ?? node.taskId,
  mapIndex: logs.mapped ? Number(node.id) : (logs.mapIndex ?? -1),
});

export const BY_URGENCY: Status[] = ["FAILED", "STOPPED", "RUNNING", "WAITING", "SUCCEED", "CANCELED"];

/** Nodes with one status keep their order. */
export function failedFirst(nodes: OutlineNode[], run: Report): OutlineNode[] {
  const rank = (node: OutlineNode) => BY_URGENCY.indexOf(run.nodes[node.id]?.status ?? "WAITING");
  return nodes.toSorted((one, other) => rank(one) - rank(other));
}

export const pathTo = (...steps: (string | undefined)[]) => steps.filter(Boolean).join(".");
