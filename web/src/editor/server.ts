/** The editor's routes. */
import { call, get } from "../api";
import type { Problem } from "../graph/model";
import { query } from "../route";
import type { Outcomes } from "./drawing";
import type { Pointer } from "./json";

export interface Listed {
  id: string | null;
  name: string;
  dagId: string;
  file: string;
}

export interface Folder {
  workflows: Listed[];
  jobs: Listed[];
  maySave: boolean;
}

export interface Opened {
  text: string;
  workflows: { pointer: Pointer; name: string; dagId: string }[];
  version?: string;
}

export interface PlacedProblem extends Problem {
  node: string | null;
  edge: [string, string] | null;
}

/** Which workflow of which file. */
export type Target = { path: string; position: number };

const url = (route: string, values: Parameters<typeof query>[0]) => `api/editor/${route}${query(values)}`;

export const folderQuery = get<Folder>("api/editor/folder");

export const openFile = (path: string) => call<Opened>(url("file", { path }));

export const importFile = (path: string, file: Blob) => call<Opened>(url("import", { path }), "POST", file);

export const saveFile = (path: string, version: string | undefined, text: string) =>
  call<{ version: string; ignored: boolean }>(url("file", { path, version }), "PUT", text);

export const checkDraft = (target: Target, text: string) =>
  call<{ dagId: string; problems: PlacedProblem[] }>(url("check", target), "POST", text);

export const tryDraft = (target: Target, sample: { text: string; context: string | null; upstream: string | null }) =>
  call<{ nodes: Outcomes }>(url("trial", target), "POST", JSON.stringify(sample));

export const jobIdsOf = (folder: Folder) => folder.jobs.flatMap((job) => job.id ?? []);
