/** Copied nodes are a bare graph as JSON text, so they can go to another tab, or come from a file. */
import { copyOf, findJob, jobsRunBy, mayBeCopied, nextNodeId, withJob } from "./edits";
import { type Fields, idOf, isFields, numberOf, objectsOf, toText, unpack } from "./json";
import { kindOf, WorkflowFile } from "./workflowFile";

const between = (edges: unknown[], ids: { has: (id: string) => boolean }) =>
  objectsOf(edges).filter((edge) => ids.has(idOf(edge.from)) && ids.has(idOf(edge.to)));

const jobsOf = (file: WorkflowFile, nodes: Fields[]) =>
  objectsOf([...jobsRunBy(nodes)].map((id) => findJob(file, id)?.job));

export function copied(file: WorkflowFile, selected: readonly string[]): string | undefined {
  const ids = new Set(selected);
  const nodes = objectsOf(file.nodes).filter((node) => ids.has(idOf(node.nodeId)));
  return nodes.length ? toText({ nodes, edges: between(file.edges, ids), jobs: jobsOf(file, nodes) }) : undefined;
}

/** The new nodes get copies of their jobs. Undefined if the text holds no nodes. */
export function pasted(into: WorkflowFile, text: string): { file: WorkflowFile; ids: string[] } | undefined {
  const graph = unpack(text);
  const source = new WorkflowFile(isFields(graph) ? graph : {}, []);
  const given = objectsOf(source.nodes).filter((node) => idOf(node.nodeId));
  if (!given.length) return undefined;

  const first = BigInt(nextNodeId(into));
  const ids = new Map(given.map((node, index) => [idOf(node.nodeId), String(first + BigInt(index))]));
  const renumbered = (id: unknown) => numberOf(ids.get(idOf(id))!);
  const jobs = new Map(jobsOf(source, given).map((job) => [idOf(job.id), mayBeCopied(job) ? copyOf(job) : job]));
  const nodes = given.map((node) => {
    const job = kindOf(node) === "JOB" && jobs.get(idOf(node.jobId));
    return { ...node, nodeId: renumbered(node.nodeId), ...(job && { jobId: job.id }) };
  });
  const edges = between(source.edges, ids).map((e) => ({ ...e, from: renumbered(e.from), to: renumbered(e.to) }));
  const file = [...jobs.values()].filter((job) => !findJob(into, idOf(job.id))).reduce(withJob, into);
  return {
    file: file.withGraph({ nodes: [...file.nodes, ...nodes], edges: [...file.edges, ...edges] }),
    ids: [...ids.values()],
  };
}
