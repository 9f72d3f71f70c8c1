/** The editor's routes. docs/editor.md describes them. */
import { ApiError, call, get } from "../api";
import type { Problem } from "../graph/model";
import { query } from "../route";
import type { NodeReport } from "../types";
import type { Stored } from "./document/document";
import type { Files } from "./document/saving";
import type { Forms } from "./forms/shape";
import { fromText, type Pointer, toText } from "./json";

export type LibraryKind = "job" | "workflow";

export interface Brief {
  id: string | null;
  name: string;
  file: string;
  dagId?: string;
  /** The start of a job's processorInfo. */
  runs?: string;
}

export interface Listed extends Brief {
  /** Whether nothing else has its id. */
  unique: boolean;
  uses: number;
  /** The first few of the workflows that run it. */
  usedBy: Brief[];
}

export interface Opened {
  text: string;
  workflows: { pointer: Pointer; dagId: string }[];
  version: string;
}

export interface PlacedProblem extends Problem {
  node?: string | null;
  edge?: [string, string] | null;
  /** Whether it is about the node's job. */
  ofJob?: boolean;
  field?: string | null;
  code?: string | null;
  values?: Record<string, string>;
  line?: number;
  column?: number | null;
}

export interface Checked {
  dagId: string;
  problems: PlacedProblem[];
  schedule: { enabled: boolean; zone: string; times: string[]; startsPaused: boolean } | null;
  /** What it runs from other files, by keys such as "job 7". */
  borrowed: Record<string, Brief>;
  /** How many other files run each of its own. */
  usedElsewhere: Record<string, number>;
}

export type Outcomes = Record<string, NodeReport>;

/** Which workflow of which file. `was` is the file's stored name, if it is to be moved. */
export type Target = { path: string; position: number; was?: string };

const url = (route: string, values: Parameters<typeof query>[0] = {}) => `api/editor/${route}${query(values)}`;

export const setupQuery = { ...get<{ maySave: boolean; forms: Forms }>(url("setup")), staleTime: Infinity };

export const libraryQuery = (kind: LibraryKind, search: string, limit: number) =>
  get<Record<`${LibraryKind}s`, Listed[]>>(url("folder", { kind, search, limit }));

export const jobQuery = (path: string, id: string) => get<{ text: string }>(url("job", { path, id }));

export const openFile = (path: string) => call<Opened>(url("file", { path }));

export const importFile = (path: string, file: Blob) => call<Opened>(url("import", { path }), "POST", file);

export const checkDraft = (target: Target, text: string) => call<Checked>(url("check", target), "POST", text);

export const tryDraft = (target: Target, sample: { text: string; context: string | null; upstream: string | null }) =>
  call<{ nodes: Outcomes }>(url("trial", target), "POST", JSON.stringify(sample));

export const storedOf = (path: string, { text, version, workflows }: Opened): Stored => ({
  path,
  version,
  text: toText(fromText(text)),
  pointer: workflows[0]!.pointer,
});

export function unlessMissing(error: unknown): undefined {
  if (!(error instanceof ApiError && error.status === 404)) throw error;
}

export const files: Files = {
  read: (path) => openFile(path).then((opened) => storedOf(path, opened), unlessMissing),
  write: ({ path, text }, over) =>
    call(url("file", { path, version: over?.version, was: over?.path === path ? null : over?.path }), "PUT", text),
};
