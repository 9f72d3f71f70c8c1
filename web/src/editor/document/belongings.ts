/** Deleting a node deletes its edges and its job. If a merge keeps the node after all, those come back with it. */
import { findJob, jobsRunBy, withJob } from "../edits";
import { idOf, objectsOf, same } from "../json";
import type { WorkflowFile } from "../workflowFile";

const idsIn = (file: WorkflowFile) => new Set(objectsOf(file.nodes).map((node) => idOf(node.nodeId)));

export function withBelongings(merged: WorkflowFile, base: WorkflowFile, sides: WorkflowFile[]): WorkflowFile {
  const [present, ofSides] = [idsIn(merged), sides.map(idsIn)];
  const wasDeleted = (id: string) => ofSides.some((ids) => !ids.has(id));
  const edges = objectsOf(base.edges).filter((edge) => {
    const ends = [idOf(edge.from), idOf(edge.to)];
    const isIn = (file: WorkflowFile) => file.edges.some((each) => same(each, edge));
    return ends.some(wasDeleted) && ends.every((id) => present.has(id)) && sides.some(isIn) && !isIn(merged);
  });
  const held = new Set(merged.jobs.map(({ id }) => id));
  const lacking = [...jobsRunBy(merged.nodes)].filter((id) => !held.has(id));
  const jobs = lacking.map((id) => sides.map((side) => findJob(side, id)?.job).find(Boolean));
  const joined = edges.length ? merged.withGraph({ edges: [...merged.edges, ...edges] }) : merged;
  return objectsOf(jobs).reduce(withJob, joined);
}
