/** The changes that the editor makes to a workflow. */
import { sideOf } from "../graph/looks";
import type { Kind } from "../types";
import { type Fields, idOf, isFields, listOf, numberOf, textOf } from "./json";
import { kindOf, NODE_TYPES, type WorkflowFile } from "./workflowFile";

// Far above PowerJob's own, so that importing its jobs later makes no id ambiguous.
const FIRST_JOB_ID = 90_000_001n;
const NAMES = { JOB: "Job", DECISION: "Decision", NESTED_WORKFLOW: "Workflow" };

function nextId(taken: string[], least: bigint): string {
  const ids = taken.filter((id) => /^\d+$/.test(id)).map(BigInt);
  return String(ids.reduce((next, id) => (id >= next ? id + 1n : next), least));
}

const objects = (items: unknown[]) => items.filter(isFields);

export const edgeId = (index: number) => `edge-${index}`;

export const nextNodeId = (file: WorkflowFile) =>
  nextId(
    objects(file.nodes).map((node) => idOf(node.nodeId)),
    1n,
  );

export const findNode = (file: WorkflowFile, id: string) =>
  objects(file.nodes).find((node) => idOf(node.nodeId) === id);

export function replaceNode(file: WorkflowFile, id: string, node: Fields): WorkflowFile {
  const old = findNode(file, id);
  const changed = file.withGraph({ nodes: file.nodes.map((each) => (each === old ? node : each)) });
  return idOf(old?.jobId) === idOf(node.jobId) ? changed : dropBlankJobs(changed);
}

/** Gives a node a new job of the workflow's own. `jobIds` are those that the folder has. */
export function addJob(file: WorkflowFile, nodeId: string, jobIds: string[]): WorkflowFile {
  const id = numberOf(nextId([...jobIds, ...file.jobs.map((job) => job.id)], FIRST_JOB_ID));
  const jobs = [...listOf(file.workflow.jobs), { id, processorType: "SHELL", processorInfo: "" }];
  return replaceNode(file.withWorkflow({ ...file.workflow, jobs }), nodeId, { ...findNode(file, nodeId), jobId: id });
}

export function addNode(file: WorkflowFile, kind: Kind, jobIds: string[]): WorkflowFile {
  const id = nextNodeId(file);
  const nodeType = Object.values(NODE_TYPES).indexOf(kind) + 1;
  const node = { nodeId: numberOf(id), nodeType, nodeName: `${NAMES[kind]} ${id}` };
  const changed = file.withGraph({ nodes: [...file.nodes, node] });
  return kind === "JOB" ? addJob(changed, id, jobIds) : changed;
}

/** A decision's first edge is its true side, and the next its false one. */
export function connect(file: WorkflowFile, from: string, to: string): WorkflowFile {
  const [source, target] = [findNode(file, from), findNode(file, to)];
  const exits = objects(file.edges).filter((edge) => idOf(edge.from) === from);
  if (!source || !target || exits.some((edge) => idOf(edge.to) === to)) return file;
  const hasTrue = exits.some((edge) => sideOf({ property: textOf(edge.property) }) === "true");
  const side = kindOf(source) === "DECISION" ? { property: String(!hasTrue) } : {};
  return file.withGraph({ edges: [...file.edges, { from: source.nodeId, to: target.nodeId, ...side }] });
}

/** Removes nodes, with their edges, and edges. */
export function remove(file: WorkflowFile, ids: readonly string[]): WorkflowFile {
  const gone = new Set(ids);
  const names = (item: unknown, ...keys: string[]) => isFields(item) && keys.some((key) => gone.has(idOf(item[key])));
  const nodes = file.nodes.filter((node) => !names(node, "nodeId"));
  const edges = file.edges.filter((edge, index) => !gone.has(edgeId(index)) && !names(edge, "from", "to"));
  return dropBlankJobs(file.withGraph({ nodes, edges }));
}

/** A job that came with a node and was never filled in goes when nothing uses it. */
function dropBlankJobs(file: WorkflowFile): WorkflowFile {
  const used = new Set(objects(file.nodes).map((node) => idOf(node.jobId)));
  const all = listOf(file.workflow.jobs);
  const jobs = all.filter((job) => !isFields(job) || job.processorInfo !== "" || used.has(idOf(job.id)));
  return jobs.length < all.length ? file.withWorkflow({ ...file.workflow, jobs }) : file;
}
