/** A draft as the canvas draws it, with its faults and the path of a trial. */
import { linkLook, nodeLook, sideOf } from "../graph/looks";
import { type Card, endsOf, type Link, type Problem } from "../graph/model";
import type { NodeReport } from "../types";
import { edgeId } from "./edits";
import { type Fields, flagOf, idOf, isFields, textOf } from "./json";
import type { Folder, PlacedProblem } from "./server";
import { kindOf, type WorkflowFile } from "./workflowFile";

export type Outcomes = Record<string, NodeReport>;

const settingsOf = (node: Fields) => ({ type: kindOf(node), enable: flagOf(node.enable, true), skipWhenFailed: false });

/** What a problem is pinned to: a node's id, or the ends of an edge. */
export const placeOf = ({ node, edge }: PlacedProblem) => (edge ? endsOf({ from: edge[0], to: edge[1] }) : node);

export function draw(file: WorkflowFile, folder?: Folder, problems: PlacedProblem[] = [], outcomes?: Outcomes) {
  const placed = new Map<string | null, Problem[]>();
  for (const problem of problems) placed.set(placeOf(problem), [...(placed.get(placeOf(problem)) ?? []), problem]);
  const jobs = new Map([
    ...(folder?.jobs ?? []).map(({ id, name }) => [id, name] as const),
    ...file.jobs.map(({ id, job }) => [id, textOf(job.jobName) || textOf(job.processorInfo)] as const).reverse(),
  ]);
  const children = new Map(folder?.workflows.map(({ id, name, dagId }) => [id, name || dagId]));
  const nodes = new Map(file.nodes.filter(isFields).map((node) => [idOf(node.nodeId), node]));
  nodes.delete("");

  const cards = [...nodes].map(([id, node]): Card => {
    const settings = settingsOf(node);
    const { type: kind } = settings;
    const runs = kind === "DECISION" ? "" : ((kind === "JOB" ? jobs : children).get(idOf(node.jobId)) ?? "");
    const card = { id, kind, name: textOf(node.nodeName) || runs || `node_${id}`, problems: placed.get(id) };
    if (!outcomes)
      return { ...card, look: settings.enable ? undefined : "DISABLED", detail: settings.enable ? runs : "" };
    const look = nodeLook(settings, outcomes[id], "SUCCEED");
    if (look !== "SUCCEED") return { ...card, look };
    return kind === "DECISION" ? { ...card, look, detail: textOf(outcomes[id]?.result) } : { ...card, look: "REACHED" };
  });

  const links = file.edges.flatMap((raw, index): Link | [] => {
    if (!isFields(raw)) return [];
    const edge = { from: idOf(raw.from), to: idOf(raw.to), property: textOf(raw.property) };
    const source = nodes.get(edge.from);
    if (!source || !nodes.has(edge.to)) return [];
    const label = kindOf(source) === "DECISION" ? sideOf(edge) || "?" : undefined;
    const look = linkLook(edge, settingsOf(source), outcomes?.[edge.from]);
    return { id: edgeId(index), from: edge.from, to: edge.to, label, look, problems: placed.get(endsOf(edge)) };
  });
  return { cards, links };
}
