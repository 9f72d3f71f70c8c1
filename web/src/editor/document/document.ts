/**
 * The file that the editor has open, and every step from one state of it to the next.
 *
 *   new       it is in no file of the dags folder
 *   open      it is as stored
 *   changed   it differs from what is stored, or has another name
 *   saving    a save awaits its answer; editing goes on
 *   conflict  the folder holds something that a save would replace, and the user has yet to choose
 */
import type { Layout } from "../../graph/model";
import { fromText, getAt, idOf, isFields, type Pointer, toText } from "../json";
import { fileOf, isJob, WorkflowFile } from "../workflowFile";
import { type Difference, differences, merge, type Side } from "./merge";
import { withBelongings } from "./belongings";
import { begin, record, redo, undo, type Undoable } from "./undo";

export type State = "new" | "open" | "changed" | "saving" | "conflict";

export interface Content {
  file: WorkflowFile;
  /** Absent until the user places a node, since the graph lays itself out until then. */
  layout?: Layout;
}

export interface Sent {
  path: string;
  text: string;
}

/** A file of the dags folder. Its text is as `toText` writes it. */
export interface Stored extends Sent {
  version: string;
  /** Of its first workflow. */
  pointer: Pointer;
}

/** Text in a JSON box that is not JSON yet, and so is not in the file. */
export interface Slip {
  text: string;
  /** What the box stood for when its text was last JSON. */
  before: string;
  label: string;
  /** The node whose panel has the box, or none for the workflow's. */
  node?: string;
}

export type News = { kind: "merged"; changes: Difference[] } | { kind: "gone" } | { kind: "ignored" };

export interface Document {
  /** Where the next save goes. */
  path: string;
  history: Undoable<Content>;
  slips: Record<string, Slip>;
  /** What the changes were made to. */
  stored?: Stored;
  /** Saves that got no answer. The server may have any one of them. */
  unanswered: Sent[];
  saving: boolean;
  /** In a conflict, what the folder holds now. */
  theirs?: Stored;
  news?: News;
}

const BLANK = toText({ wfName: "", peWorkflowDAG: { nodes: [], edges: [] } });

export const documentOf = (path: string, file: WorkflowFile, stored?: Stored): Document => ({
  path,
  history: begin({ file }),
  slips: {},
  stored,
  unanswered: [],
  saving: false,
});

export const blank = () => documentOf("new_workflow.json", fileOf(BLANK, []));

export const fileIn = (document: Document) => document.history.present.file;

export function isUnsaved(document: Document): boolean {
  const { path, stored, slips } = document;
  const differs = fileIn(document).text !== (stored?.text ?? BLANK) || path !== (stored?.path ?? path);
  return differs || Object.keys(slips).length > 0;
}

export function stateOf(document: Document): State {
  if (document.saving) return "saving";
  if (document.theirs) return "conflict";
  return !document.stored ? "new" : isUnsaved(document) ? "changed" : "open";
}

/** Changes in a row with one `key` are undone together. */
export const edited = (document: Document, changes: Partial<Content>, key?: string): Document => ({
  ...document,
  history: record(document.history, { ...document.history.present, ...changes }, key),
});

export const undone = (document: Document): Document => ({ ...document, history: undo(document.history) });

export const redone = (document: Document): Document => ({ ...document, history: redo(document.history) });

/** To another workflow of the same file. */
export const switched = (document: Document, position: number) =>
  edited(document, { file: fileIn(document).workflows[position]!, layout: undefined });

export function renamed(document: Document, path: string): Document {
  // A new file's only conflict is that its name is taken.
  return path === document.path ? document : { ...document, path, theirs: document.stored && document.theirs };
}

export function withSlip(document: Document, id: string, slip?: Slip): Document {
  const { [id]: _, ...others } = document.slips;
  return { ...document, slips: slip ? { ...others, [id]: slip } : others };
}

export const sending = (document: Document, sent: Sent): Document => ({
  ...document,
  saving: true,
  news: undefined,
  unanswered: [...document.unanswered, sent],
});

export const refused = (document: Document, sent: Sent): Document => ({
  ...document,
  unanswered: document.unanswered.filter((each) => each !== sent),
});

export const saved = (document: Document, stored: Stored, news?: News): Document => ({
  ...document,
  stored,
  news,
  unanswered: [],
  theirs: undefined,
});

export const gone = (document: Document): Document => ({
  ...document,
  stored: undefined,
  theirs: undefined,
  news: { kind: "gone" },
});

/** Someone else's version has been found. It is merged in at once, unless the user has something to choose. */
export function overtaken(document: Document, theirs: Stored): Document {
  const inConflict = { ...document, theirs };
  return document.stored && !clashesOf(inConflict).length ? resolved(inConflict, {}) : inConflict;
}

/** What both have changed. For a new file whose name is taken, that is all in which the two differ. */
export function clashesOf(document: Document): Difference[] {
  const { stored, theirs } = document;
  if (!theirs) return [];
  const [mine, other] = [fileIn(document).document, fromText(theirs.text)];
  return stored ? merge(fromText(stored.text), mine, other).clashes : differences(mine, other);
}

/** Ends a conflict with a side for each clash. A new file takes the place of the one that has its name. */
export function resolved(document: Document, choices: Record<string, Side>): Document {
  const { stored, theirs, history } = document;
  if (!theirs) return document;
  if (!stored) return saved(document, theirs);
  const [base, other] = [fromText(stored.text), fromText(theirs.text)];
  const { value } = merge(base, fileIn(document).document, other, choices);
  const within = (version: unknown) => new WorkflowFile(version, pointerIn(version, fileIn(document), theirs.pointer));
  const file = withBelongings(within(value), within(base), [fileIn(document), within(other)]);
  // With nothing to undo, since a step back would take their changes away.
  const news: News = { kind: "merged", changes: differences(base, other) };
  return { ...saved(document, theirs, news), history: begin({ ...history.present, file }) };
}

/** Where the workflow that was open stands now, or else another one. */
function pointerIn(merged: unknown, { pointer, workflow }: WorkflowFile, ofTheirs: Pointer): Pointer {
  const list = getAt(merged, pointer.slice(0, -1));
  if (!pointer.length || !Array.isArray(list)) return isFields(getAt(merged, ofTheirs)) ? ofTheirs : pointer;
  const ids = list.map((item) => (isFields(item) && !isJob(item) ? idOf(item.id ?? item.dagId) : undefined));
  const index = ids.indexOf(idOf(workflow.id ?? workflow.dagId));
  return [...pointer.slice(0, -1), index < 0 ? ids.findIndex((id) => id !== undefined) : index];
}
