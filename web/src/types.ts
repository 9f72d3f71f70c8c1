/** What the routes answer. Ids are text, since they reach 64 bits. */

export type Status = "WAITING" | "RUNNING" | "FAILED" | "SUCCEED" | "STOPPED" | "CANCELED";
export type Kind = "JOB" | "DECISION" | "NESTED_WORKFLOW";

export const isLive = (status?: Status) => status === "WAITING" || status === "RUNNING";

export interface Attempt {
  status: Status;
  start?: string;
  failure?: string;
  asked?: string;
}

export interface NodeReport {
  status: Status;
  result?: unknown;
  tries?: number;
  attempts?: Attempt[];
  start?: string;
  end?: string;
  appended?: Record<string, string>;
  progress?: number;
  message?: string;
  child?: { status: Status };
}

export interface RunSummary {
  runId: string;
  status: Status;
  expectedStart?: string | null;
  start?: string | null;
  end?: string | null;
  workedSeconds?: number | null;
}

export interface Report extends RunSummary {
  result?: unknown;
  context: Record<string, string>;
  initParams?: string;
  failedNode?: string | null;
  nodes: Record<string, NodeReport>;
  /** In the report of a for-each node's items: the expression that listed them, and each by its number. */
  forEach?: string;
  items?: Record<string, string>;
}

export interface OutlineNode {
  id: string;
  name: string;
  type: Kind;
  taskId: string;
  enable: boolean;
  skipWhenFailed: boolean;
  params?: string;
  processor?: string | null;
  childDagId?: string | null;
  pool?: string;
  forEach?: { items: string; as: string };
}

export interface OutlineEdge {
  from: string;
  to: string;
  property?: string | null;
}

/** A declared parameter, as JSON Schema. */
export interface Param {
  type: string[];
  default: unknown;
  title?: string;
  description?: string;
  format?: string;
  enum?: unknown[];
}

export interface Outline {
  dagId: string;
  name: string;
  description?: string;
  file?: string | null;
  execution: "tasks" | "fused";
  params?: Record<string, Param>;
  nodes: OutlineNode[];
  edges: OutlineEdge[];
}

export interface Dag {
  outline: Outline;
  paused: boolean;
  mayStart: boolean;
  mayOperate: boolean;
  mayEdit: boolean;
}

/** One task instance of Airflow's. */
export interface Task {
  dagId: string;
  runId: string;
  taskId: string;
  mapIndex: number;
}

/** Its times are seconds from the run's start. Every kind but "running" is a wait. */
export interface Span {
  kind: "running" | "queue" | "pool" | "delay" | "person" | "inside" | "idle";
  start: number;
  end: number;
  attempt: number;
}

/** When one node ran and waited. */
export interface Lane {
  id: string;
  /** What it is at, if it is under way. */
  now: Span["kind"] | null;
  ranSeconds: number;
  waitedSeconds: number;
  spans: Span[];
}

export interface RunView {
  topStatus: Status;
  /** The names of the nested nodes that lead here. */
  trail: string[];
  /** With a task id if one task ran all of these nodes, and the nested nodes above them inside that task. */
  logs: {
    dagId: string;
    runId: string;
    taskId: string | null;
    above: string[];
    /** Each of these nodes is an instance of a mapped task, or all ran inside the instance with this index. */
    mapped?: boolean;
    mapIndex?: number;
  };
  outline: Outline;
  report: Report;
  criticalPath: string[];
  slack: Record<string, number>;
  timeline: { seconds: number; workedSeconds: number; idleSeconds: number; lanes: Lane[] };
  /** The nodes that wait for a person, on this level or below. */
  asking: { path: string; node: string; name: string }[];
  mayAnswer: boolean;
}
