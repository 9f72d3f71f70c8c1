/** The steps of a document that take the server. */
import { ApiError } from "../../api";
import {
  type Document,
  fileIn,
  gone,
  isUnsaved,
  overtaken,
  refused,
  saved,
  sending,
  type Sent,
  type Stored,
} from "./document";

export interface Files {
  /** Undefined if there is no such file. */
  read(path: string): Promise<Stored | undefined>;
  /** Moves `over` if it has another path. Fails with 409 unless the folder is as `over` says. */
  write(sent: Sent, over?: Stored): Promise<{ version: string; ignored: boolean }>;
}

/** The user goes on editing during a request, so each step starts from the document as it is by then. */
export interface Store {
  get(): Document;
  update(step: (document: Document) => Document): void;
}

/** Takes in a save of ours that arrived although its answer did not. */
async function findOwnSave(store: Store, files: Files): Promise<boolean> {
  const { unanswered, stored } = store.get();
  for (const path of new Set(unanswered.map((sent) => sent.path))) {
    const found = await files.read(path);
    if (!found || !unanswered.some((sent) => sent.path === path && sent.text === found.text)) continue;
    if (found.path === stored?.path && found.version === stored.version) continue;
    store.update((document) => saved(document, found));
    return true;
  }
  return false;
}

/** Takes in what others have done to the stored file. */
async function findChange(store: Store, files: Files): Promise<boolean> {
  const { stored } = store.get();
  const found = stored && (await files.read(stored.path));
  if (!stored || found?.version === stored.version) return false;
  store.update((document) => (found ? overtaken(document, found) : gone(document)));
  return true;
}

/** For a document that was put away with unsaved work in it. */
export async function catchUp(store: Store, files: Files) {
  if (!(await findOwnSave(store, files))) await findChange(store, files);
}

/** It may end with nothing written, and a merge or a conflict for the user to look at. */
export async function save(store: Store, files: Files): Promise<void> {
  const document = store.get();
  const sent = { path: document.path, text: fileIn(document).text };
  store.update((now) => sending(now, sent));
  try {
    const { version, ignored } = await files.write(sent, document.stored);
    const stored = { ...sent, version, pointer: fileIn(document).pointer };
    store.update((now) => saved(now, stored, ignored ? { kind: "ignored" } : undefined));
  } catch (error) {
    const status = error instanceof ApiError ? error.status : 0;
    if (status >= 400 && status < 500) store.update((now) => refused(now, sent));
    if (status !== 409) throw error;
    if (await findOwnSave(store, files)) return isUnsaved(store.get()) ? await save(store, files) : undefined;
    if (await findChange(store, files)) return;
    const namesake = document.stored ? undefined : await files.read(sent.path).catch(() => undefined);
    if (!namesake) throw error;
    store.update((now) => overtaken(now, namesake));
  } finally {
    store.update((now) => ({ ...now, saving: false }));
  }
}
