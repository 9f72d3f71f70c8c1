/** The ways in which a document begins. */
import { files, importFile, openFile, storedOf } from "../server";
import { fileOf } from "../workflowFile";
import { blank, type Document, documentOf } from "./document";
import { kept } from "./keeping";
import { catchUp } from "./saving";

/** A file of the dags folder, or with no name a new one; with the unsaved work that this tab has of it. */
export async function open(path?: string, dagId?: string): Promise<Document> {
  const draft = kept(path);
  if (draft) {
    let document = draft;
    // The work is shown even if the file cannot be read now. The next save looks again.
    await catchUp({ get: () => document, update: (step) => (document = step(document)) }, files).catch(() => {});
    return document;
  }
  if (!path) return blank();
  const opened = await openFile(path);
  const { pointer } = opened.workflows.find((each) => each.dagId === dagId) ?? opened.workflows[0]!;
  return documentOf(path, fileOf(opened.text, pointer), storedOf(path, opened));
}

/** Always a new document, so that it cannot take the place of the one that was open. */
export async function imported(upload: File): Promise<Document> {
  const path = upload.name.replace(/^\.+|(\.json)?$/gi, "") + ".json";
  const { text, workflows } = await importFile(path, upload);
  return documentOf(path, fileOf(text, workflows[0]!.pointer));
}
