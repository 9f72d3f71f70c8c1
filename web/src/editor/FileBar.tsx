/** Opening, importing, downloading and saving. */
import { useMutation, useQueryClient } from "@tanstack/react-query";
import { Download, Eraser, Save, Upload } from "lucide-react";
import { useRef, useState } from "react";

import { go, href } from "../route";
import { Dialog } from "../ui/Dialog";
import { Failure, Tool } from "../ui/parts";
import { type Folder, folderQuery, importFile, saveFile } from "./server";
import { fileOf, layoutOf, loadSession, type Session, startSession } from "./session";
import type { Draft } from "./useDraft";

const SAVING_IS_OFF = "Saving is off. An administrator turns it on with [powerdag] allow_saving.";

function download(name: string, text: string) {
  // Airflow 3.3 offers downloads from its own page only, not from a plugin's frame.
  const link = parent.document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export function FileBar({
  draft,
  folder,
  onReplace,
}: {
  draft: Draft;
  folder: Folder;
  onReplace: (session: Session) => void;
}) {
  const { session, unsaved, dagId } = draft;
  const { path, text, stored, workflows } = session;
  const client = useQueryClient();
  const picker = useRef<HTMLInputElement>(null);
  const [name, setName] = useState(path);
  const [asked, ask] = useState<() => void>();

  const save = useMutation({
    mutationFn: async () => ({
      ...(await saveFile(path, stored?.path === path ? stored.version : undefined, text)),
      path,
      text,
    }),
    onSuccess(saved) {
      draft.describe({ stored: { path: saved.path, version: saved.version }, cleanText: saved.text });
      void client.invalidateQueries({ queryKey: folderQuery.queryKey });
    },
  });
  const open = useMutation({
    mutationFn: (next: () => Promise<Session>) => next(),
    onSuccess: (next) => onReplace(next),
  });

  function onImport(file: File) {
    // Into an open file it brings new contents; otherwise it names the file too.
    const target = stored ? path : file.name.replace(/^\.+|(\.json)?$/gi, "") + ".json";
    const next = async () => ({
      ...(await startSession(target, await importFile(target, file))),
      stored,
      cleanText: session.cleanText,
    });
    if (unsaved) ask(() => () => open.mutate(next));
    else open.mutate(next);
  }

  const switchTo = (position: number) =>
    open.mutate(async () => ({
      ...session,
      position,
      layout: await layoutOf(fileOf(text, workflows[position]!.pointer)),
    }));

  const isStored = stored?.path === path && !unsaved;
  return (
    <>
      <header className="bar">
        <a href={href({ page: "list" })}>Workflows</a>
        <span className="muted">/</span>
        <input
          className="file"
          aria-label="File name"
          value={name}
          spellCheck={false}
          onChange={(event) => setName(event.target.value)}
          onBlur={() => {
            const tidy = name.trim().replace(/(\.json)?$/i, (ending) => ending || ".json");
            setName(tidy);
            draft.describe({ path: tidy });
          }}
          onKeyDown={(event) => event.key === "Enter" && event.currentTarget.blur()}
        />
        {workflows.length > 1 && (
          <select
            aria-label="Workflow"
            value={session.position}
            onChange={(event) => switchTo(Number(event.target.value))}
          >
            {workflows.map((workflow, position) => (
              <option key={position} value={position}>
                {workflow.name || workflow.dagId}
              </option>
            ))}
          </select>
        )}
        <span role="status" className="muted">
          {isStored ? "Saved" : "Not saved"}
        </span>
        {isStored && dagId && <a href={href({ page: "run", dagId })}>Go to its runs</a>}
        <span className="gap" />
        <Tool
          icon={Eraser}
          label="Discard changes"
          disabled={!unsaved}
          onClick={() => ask(() => () => open.mutate(() => loadSession(stored?.path, dagId)))}
        />
        <select
          className="open"
          aria-label="Open"
          value=""
          onChange={(event) => go({ page: "editor", file: event.target.value })}
        >
          <option value="" hidden>
            Open
          </option>
          {[...new Set(folder.workflows.map((workflow) => workflow.file))].map((file) => (
            <option key={file}>{file}</option>
          ))}
        </select>
        <button onClick={() => picker.current?.click()}>
          <Upload size={14} /> Import
        </button>
        <input
          ref={picker}
          hidden
          type="file"
          accept=".json,application/json"
          onChange={({ target }) => {
            if (target.files?.[0]) onImport(target.files[0]);
            target.value = "";
          }}
        />
        <button onClick={() => download(path.split("/").at(-1)!, text)}>
          <Download size={14} /> Download
        </button>
        <button
          className="primary"
          disabled={!folder.maySave || save.isPending}
          title={folder.maySave ? undefined : SAVING_IS_OFF}
          onClick={() => save.mutate()}
        >
          <Save size={14} /> {folder.maySave ? "Save" : "Saving is off"}
        </button>
      </header>
      <Failure error={save.error ?? open.error} />
      {save.data?.ignored && (
        <p className="note warning">Saved, but Airflow will not load it: .airflowignore names this file.</p>
      )}
      {asked && (
        <Dialog
          title="Discard your changes?"
          action="Discard"
          onConfirm={() => {
            ask(undefined);
            asked();
          }}
          onClose={() => ask(undefined)}
        >
          <p>They are not saved, and this cannot be undone.</p>
        </Dialog>
      )}
    </>
  );
}
