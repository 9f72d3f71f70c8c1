/** What the editor has open. Airflow's frame cannot warn before it is left, so the tab keeps unsaved work. */
import { arrange } from "../graph/arrange";
import type { Layout } from "../graph/model";
import { draw } from "./drawing";
import { fromText, type Pointer, toText } from "./json";
import { type Opened, openFile, type Target } from "./server";
import { WorkflowFile } from "./workflowFile";

export interface Session extends Target {
  workflows: Opened["workflows"];
  /** The file in the dags folder that this came from or last went to. */
  stored?: { path: string; version: string };
  /** The text that would lose nothing if it were dropped. */
  cleanText: string;
  text: string;
  layout: Layout;
}

const BLANK = toText({ wfName: "New workflow", peWorkflowDAG: { nodes: [], edges: [] } });

const NEW: Opened = { text: BLANK, workflows: [{ pointer: [], name: "", dagId: "" }] };

export const fileOf = (text: string, pointer: Pointer) => new WorkflowFile(fromText(text), pointer);

export function layoutOf(file: WorkflowFile): Promise<Layout> {
  const { cards, links } = draw(file);
  return cards.length ? arrange({ nodes: cards, links }) : Promise.resolve({ centres: {}, bends: {} });
}

export async function startSession(path: string, opened: Opened, dagId?: string): Promise<Session> {
  const { workflows, version } = opened;
  const position = Math.max(
    0,
    workflows.findIndex((workflow) => workflow.dagId === dagId),
  );
  const file = fileOf(opened.text, workflows[position]!.pointer);
  const text = toText(file.document);
  const stored = version ? { path, version } : undefined;
  return { path, position, workflows, stored, cleanText: stored ? text : BLANK, text, layout: await layoutOf(file) };
}

/** A file of the dags folder, or else a blank workflow. */
export const loadSession = async (path?: string, dagId?: string) =>
  startSession(path ?? "new_workflow.json", path ? await openFile(path) : NEW, dagId);

const storageKey = (file?: string) => `powerdag draft ${file ?? ""}`;

export const keptSession = (file?: string): Session | null =>
  JSON.parse(sessionStorage.getItem(storageKey(file)) ?? "null");

export function keepSession(file: string | undefined, session: Session) {
  sessionStorage.removeItem(storageKey(file));
  try {
    if (session.text !== session.cleanText) sessionStorage.setItem(storageKey(file), JSON.stringify(session));
  } catch {
    // It is larger than the browser will keep; the editor still shows that it is unsaved.
  }
}
