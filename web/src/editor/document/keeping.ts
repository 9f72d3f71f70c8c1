/** Airflow's own menu takes our frame away with no warning, so the tab keeps unsaved work, under its file's name. */
import { fileOf } from "../workflowFile";
import { type Document, documentOf, isUnsaved } from "./document";
import { begin } from "./undo";

const keyOf = (file?: string) => `powerdag document ${file ?? ""}`;

export const forget = (file?: string) => sessionStorage.removeItem(keyOf(file));

export function keep(document: Document) {
  const { path, stored, slips, unanswered, history } = document;
  const { file, layout } = history.present;
  if (!isUnsaved(document)) return;
  try {
    const kept = { path, stored, slips, unanswered, layout, text: file.text, pointer: file.pointer };
    sessionStorage.setItem(keyOf(stored?.path), JSON.stringify(kept));
  } catch {
    // It is larger than the browser will keep. The editor still asks before it is left.
  }
}

export function kept(name?: string): Document | undefined {
  const found = sessionStorage.getItem(keyOf(name));
  if (!found) return undefined;
  const { path, stored, slips, unanswered, layout, text, pointer } = JSON.parse(found);
  const file = fileOf(text, pointer);
  return { ...documentOf(path, file, stored), slips, unanswered, history: begin({ file, layout }) };
}
