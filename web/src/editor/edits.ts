/** The changes that the editor makes to a workflow. */
import { sideOf } from "../graph/looks";
import type { Kind } from "../types";
import { type Fields, idOf, isFields, listOf, nextId, numberOf, objectsOf, textOf, withFields } from "./json";
import { kindOf, NODE_TYPES, type WorkflowFile } from "./workflowFile";

/** Whether another file runs, or may run, one of this file's jobs. */
export type UsedElsewhere = (jobId: string) => boolean;

export const BLANK_JOB = { processorType: "SHELL", processorInfo: "" };

/** Random, so that workflows drawn at the same time never share one. It is far above PowerJob's own, and below 2^53. */
export const newJobId = () => String(9e14 + Math.floor(Math.random() * 1e14));

export const edgeId = (index: number) => `edge-${index}`;

export const nextNodeId = (file: WorkflowFile) => nextId(objectsOf(file.nodes).map((node) => idOf(node.nodeId)));

export const findNode = (file: WorkflowFile, id: string) =>
  objectsOf(file.nodes).find((node) => idOf(node.nodeId) === id);

export const findJob = (file: WorkflowFile, id: string) => file.jobs.find((job) => job.id === id);

export const jobsRunBy = (nodes: unknown[]) =>
  new Set(objectsOf(nodes).flatMap((node) => (kindOf(node) === "JOB" ? idOf(node.jobId) : [])));

/** A PowerJob server knows a job by its id, so a copy under another id could not run. */
export const mayBeCopied = (job: Fields) => textOf(job.runOn).trim().toLowerCase() !== "server";

export function replaceNode(file: WorkflowFile, id: string, node: Fields): WorkflowFile {
  const old = findNode(file, id);
  return file.withGraph({ nodes: file.nodes.map((each) => (each === old ? node : each)) });
}

export const changeNode = (file: WorkflowFile, id: string, changes: Fields) =>
  replaceNode(file, id, withFields(findNode(file, id)!, changes));

export const withJob = (file: WorkflowFile, job: Fields) =>
  file.withWorkflow({ ...file.workflow, jobs: [...listOf(file.workflow.jobs), job] });

/** It is no longer the job that a PowerJob server has a record of. */
export const copyOf = (job: Fields): Fields =>
  withFields({ id: null, ...job }, { id: numberOf(newJobId()), powerjob: undefined });

/** Gives a node a job that no other node runs. */
export function giveJob(file: WorkflowFile, nodeId: string, job: Fields): WorkflowFile {
  const copy = copyOf(job);
  return changeNode(withJob(file, copy), nodeId, { jobId: copy.id });
}

export function addNode(file: WorkflowFile, kind: Kind, fields: Fields = {}): WorkflowFile {
  const id = nextNodeId(file);
  const nodeType = numberOf(String(Object.values(NODE_TYPES).indexOf(kind) + 1));
  const changed = file.withGraph({ nodes: [...file.nodes, { nodeId: numberOf(id), nodeType, ...fields }] });
  return kind === "JOB" && !fields.jobId ? giveJob(changed, id, BLANK_JOB) : changed;
}

/** A decision's first edge is its true side, and the next its false one. */
export function connect(file: WorkflowFile, from: string, to: string): WorkflowFile {
  const [source, target] = [findNode(file, from), findNode(file, to)];
  const exits = objectsOf(file.edges).filter((edge) => idOf(edge.from) === from);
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
  return file.withGraph({ nodes, edges });
}

/** A job goes with the last node that ran it. */
export function dropFreedJobs(before: WorkflowFile, after: WorkflowFile, usedElsewhere: UsedElsewhere): WorkflowFile {
  const kept = jobsRunBy(after.nodes);
  const freed = [...jobsRunBy(before.nodes)].filter(
    (id) => !kept.has(id) && !after.usersOf(id).length && !usedElsewhere(id),
  );
  return freed.reduce((file, id) => file.withoutJob(id), after);
}
