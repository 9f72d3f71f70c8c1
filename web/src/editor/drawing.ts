/** A draft as the canvas draws it, with its faults and the path of a trial. */
import { linkLook, nodeLook, sideOf } from "../graph/looks";
import { type Card, endsOf, type Link, type Problem } from "../graph/model";
import { edgeId } from "./edits";
import { type Fields, flagOf, idOf, isFields, textOf } from "./json";
import type { Checked, Outcomes, PlacedProblem } from "./server";
import { kindOf, type WorkflowFile } from "./workflowFile";

const settingsOf = (node: Fields) => ({ type: kindOf(node), enable: flagOf(node.enable, true), skipWhenFailed: false });

/** What a problem is pinned to: a node's id, or the ends of an edge. */
export const placeOf = ({ node, edge }: PlacedProblem) => (edge ? endsOf({ from: edge[0], to: edge[1] }) : node);

/** A job's name, or else the first line of what it runs, with no Java package. */
export const jobTitle = (name: unknown, runs: unknown) =>
  textOf(name) ||
  textOf(runs)
    .trim()
    .split("\n")[0]!
    .replace(/^(\w+\.)+(?=[A-Z]\w+$)/, "");

export function draw(
  file: WorkflowFile,
  borrowed: Checked["borrowed"] = {},
  problems: PlacedProblem[] = [],
  outcomes?: Outcomes,
) {
  const placed = new Map<string | null | undefined, Problem[]>();
  for (const problem of problems) placed.set(placeOf(problem), [...(placed.get(placeOf(problem)) ?? []), problem]);
  const names = new Map([
    ...Object.entries(borrowed).map(([key, { name, runs, dagId }]) => [key, jobTitle(name, runs ?? dagId)] as const),
    ...file.workflows.map(({ workflow }) => [`workflow ${idOf(workflow.id)}`, textOf(workflow.wfName)] as const),
    ...file.jobs.map(({ id, job }) => [`job ${id}`, jobTitle(job.jobName, job.processorInfo)] as const).reverse(),
  ]);
  names.delete("workflow ");
  const nodes = new Map(file.nodes.filter(isFields).map((node) => [idOf(node.nodeId), node]));
  nodes.delete("");

  const cards = [...nodes].map(([id, node]): Card => {
    const settings = settingsOf(node);
    const { type: kind } = settings;
    const runs =
      kind === "DECISION" ? "" : (names.get(`${kind === "JOB" ? "job" : "workflow"} ${idOf(node.jobId)}`) ?? "");
    const card = {
      id,
      kind,
      number: `#${id}`,
      name: textOf(node.nodeName) || runs || `node_${id}`,
      problems: placed.get(id),
    };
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
