/** One workflow inside a file of any form. A change touches only what it is about, so unknown fields stay. */
import type { Kind } from "../types";
import {
  type Fields,
  fromText,
  getAt,
  idOf,
  isFields,
  listOf,
  nameOf,
  type Pointer,
  setAt,
  toCompactText,
} from "./json";

const GRAPH_KEYS = ["peworkflowdag", "dag", "pedag"];

export const NODE_TYPES: Record<number, Kind> = { 1: "JOB", 2: "DECISION", 3: "NESTED_WORKFLOW" };

export function kindOf(node: Fields): Kind {
  const name = nameOf(node.nodeType, NODE_TYPES);
  return Object.values(NODE_TYPES).find((kind) => kind === name) ?? "JOB";
}

export const holdsGraph = (key: string) => [...GRAPH_KEYS, "nodes", "edges"].includes(key.toLowerCase());

/** PowerJob's database holds the graph as a string of JSON. */
function unpack(value: unknown): Fields {
  try {
    const graph = typeof value === "string" ? fromText(value) : value;
    return isFields(graph) ? graph : {};
  } catch {
    return {};
  }
}

export class WorkflowFile {
  readonly workflow: Fields;
  readonly nodes: unknown[];
  readonly edges: unknown[];
  private readonly graph: Fields;
  /** Empty for a bare graph, whose nodes stand in the workflow itself. */
  private readonly graphKeys: string[];

  constructor(
    readonly document: unknown,
    readonly pointer: Pointer,
  ) {
    this.workflow = getAt(document, pointer) as Fields;
    const keys = Object.keys(this.workflow).filter((key) => GRAPH_KEYS.includes(key.toLowerCase()));
    const filled = keys.filter((key) => this.workflow[key]);
    this.graphKeys = filled.length || "nodes" in this.workflow ? filled : [keys[0] ?? "peWorkflowDAG"];
    this.graph = this.graphKeys[0] ? unpack(this.workflow[this.graphKeys[0]]) : this.workflow;
    this.nodes = listOf(this.graph.nodes);
    this.edges = listOf(this.graph.edges);
  }

  set(pointer: Pointer, value: unknown): WorkflowFile {
    return new WorkflowFile(setAt(this.document, pointer, value), this.pointer);
  }

  withWorkflow(workflow: Fields): WorkflowFile {
    return this.set(this.pointer, workflow);
  }

  withGraph(changes: { nodes?: unknown[]; edges?: unknown[] }): WorkflowFile {
    const graph = { ...this.graph, ...changes };
    if (!this.graphKeys.length) return this.withWorkflow(graph);
    const asBefore = (key: string) => (typeof this.workflow[key] === "string" ? toCompactText(graph) : graph);
    return this.withWorkflow({
      ...this.workflow,
      ...Object.fromEntries(this.graphKeys.map((key) => [key, asBefore(key)])),
    });
  }

  /** The jobs that this workflow, its graph and its bundle carry, nearest first. */
  get jobs(): { id: string; job: Fields; pointer: Pointer }[] {
    const holders = [this.pointer, ...this.graphKeys.slice(0, 1).map((key) => [...this.pointer, key])];
    if (this.pointer.at(-2) === "workflows") holders.push(this.pointer.slice(0, -2));
    return holders.flatMap((holder) =>
      listOf(getAt(this.document, [...holder, "jobs"])).flatMap((job, index) =>
        isFields(job) ? { id: idOf(job.id), job, pointer: [...holder, "jobs", index] } : [],
      ),
    );
  }
}
