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
  objectsOf,
  type Pointer,
  setAt,
  toCompactText,
  toText,
  unpack,
} from "./json";

export const GRAPH_KEYS = ["peworkflowdag", "dag", "pedag"];

export const NODE_TYPES: Record<number, Kind> = { 1: "JOB", 2: "DECISION", 3: "NESTED_WORKFLOW" };

export function kindOf(node: Fields): Kind {
  const name = nameOf(node.nodeType, NODE_TYPES);
  return Object.values(NODE_TYPES).find((kind) => kind === name) ?? "JOB";
}

export const holdsGraph = (key: string) => [...GRAPH_KEYS, "nodes", "edges"].includes(key.toLowerCase());

export const isJob = (item: Fields) => "processorInfo" in item || "processorType" in item;

export const fileOf = (text: string, pointer: Pointer) => new WorkflowFile(fromText(text), pointer);

export class WorkflowFile {
  readonly workflow: Fields;
  readonly nodes: unknown[];
  readonly edges: unknown[];
  private readonly graph: Fields;
  /** Empty for a bare graph, whose nodes stand in the workflow itself. */
  private readonly graphKeys: string[];
  private written?: string;

  constructor(
    readonly document: unknown,
    readonly pointer: Pointer,
  ) {
    this.workflow = getAt(document, pointer) as Fields;
    const keys = Object.keys(this.workflow).filter((key) => GRAPH_KEYS.includes(key.toLowerCase()));
    const filled = keys.filter((key) => this.workflow[key]);
    this.graphKeys = filled.length || "nodes" in this.workflow ? filled : [keys[0] ?? "peWorkflowDAG"];
    // PowerJob's database holds the graph as a string of JSON.
    const graph = this.graphKeys[0] ? unpack(this.workflow[this.graphKeys[0]]) : this.workflow;
    this.graph = isFields(graph) ? graph : {};
    this.nodes = listOf(this.graph.nodes);
    this.edges = listOf(this.graph.edges);
  }

  get text(): string {
    return (this.written ??= toText(this.document));
  }

  /** Every workflow of the file, in the server's order. */
  get workflows(): WorkflowFile[] {
    if (typeof this.pointer.at(-1) !== "number") return [this];
    const list = this.pointer.slice(0, -1);
    return listOf(getAt(this.document, list)).flatMap((item, index) =>
      isFields(item) && !isJob(item) ? new WorkflowFile(this.document, [...list, index]) : [],
    );
  }

  get position(): number {
    return this.workflows.findIndex(({ pointer }) => pointer.at(-1) === this.pointer.at(-1));
  }

  /** The nodes that run a job, in all of the file's workflows. */
  usersOf(jobId: string): Fields[] {
    const own = this.jobs.find(({ id }) => id === jobId)?.job;
    const means = (file: WorkflowFile) => (file.jobs.find(({ id }) => id === jobId)?.job ?? own) === own;
    const nodes = this.workflows.filter(means).flatMap((file) => objectsOf(file.nodes));
    return nodes.filter((node) => kindOf(node) === "JOB" && idOf(node.jobId) === jobId);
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

  /** The jobs of this workflow, of its graph and of its bundle or list, nearest first. */
  get jobs(): { id: string; job: Fields; pointer: Pointer }[] {
    const holders = [this.pointer, ...this.graphKeys.slice(0, 1).map((key) => [...this.pointer, key])];
    const lists = holders.map((holder) => [...holder, "jobs"]);
    if (this.pointer.at(-2) === "workflows") lists.push([...this.pointer.slice(0, -2), "jobs"]);
    else if (typeof this.pointer.at(-1) === "number") lists.push(this.pointer.slice(0, -1));
    return lists.flatMap((list) =>
      listOf(getAt(this.document, list)).flatMap((job, index) =>
        isFields(job) && (list.at(-1) === "jobs" || isJob(job))
          ? { id: idOf(job.id), job, pointer: [...list, index] }
          : [],
      ),
    );
  }

  withoutJob(id: string): WorkflowFile {
    const pointer = this.jobs.find((job) => job.id === id)?.pointer;
    if (!pointer) return this;
    const list = pointer.slice(0, -1);
    const rest = listOf(getAt(this.document, list)).toSpliced(pointer.at(-1) as number, 1);
    // In a list of jobs and workflows, this one may move up.
    const moved = rest.indexOf(this.workflow);
    return new WorkflowFile(setAt(this.document, list, rest), moved < 0 ? this.pointer : [...list, moved]);
  }
}
