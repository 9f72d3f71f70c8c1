/** New, Open, Import, Rename, Download and Save. */
import { useMutation } from "@tanstack/react-query";
import { Download, Eraser, FilePlus, FolderOpen, Save, Upload } from "lucide-react";
import { useRef, useState } from "react";
import { useTranslation } from "react-i18next";

import { ApiError } from "../api";
import { useLeaveGuard } from "../navigation";
import { href } from "../route";
import { Dialog } from "../ui/Dialog";
import { Failure, Tool } from "../ui/parts";
import { Conflict, News } from "./Conflict";
import { blank, type Document, isUnsaved, renamed, stateOf, switched } from "./document/document";
import { forget, kept } from "./document/keeping";
import { imported, open } from "./document/opening";
import { save } from "./document/saving";
import { textOf } from "./json";
import { OpenDialog } from "./OpenDialog";
import { files } from "./server";
import { useEditor } from "./useEditor";

function download(name: string, text: string) {
  // Airflow 3.3 offers downloads from its own page only, not from a plugin's frame.
  const link = parent.document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

function FileName() {
  const { t } = useTranslation("editor");
  const { document, store } = useEditor();
  const [typed, setTyped] = useState<string>();
  function onType(name: string) {
    setTyped(name);
    const path = name.trim().replace(/(\.json)?$/i, (ending) => ending || ".json");
    store.update((now) => renamed(now, name.trim() ? path : (now.stored ?? blank()).path));
  }
  return (
    <input
      className="file"
      aria-label={t("file.name")}
      value={typed ?? document.path}
      spellCheck={false}
      onChange={(event) => onType(event.target.value)}
      onBlur={() => setTyped(undefined)}
      onKeyDown={(event) => event.key === "Enter" && event.currentTarget.blur()}
    />
  );
}

/** Why the last save failed, for as long as the document is as it was then. */
function useSaving() {
  const { t } = useTranslation("editor");
  const { document, store, problems } = useEditor();
  const {
    mutate,
    error,
    variables: tried,
  } = useMutation({
    async mutationFn({ slips }: Document) {
      if (Object.keys(slips).length) throw new Error(t("file.hasSlips"));
      await save(store, files);
    },
  });
  const start = () => mutate(store.get());
  const current = (["path", "history", "slips"] as const).every((part) => tried?.[part] === document[part]);
  if (!error || !current) return { start, error: null };
  const status = error instanceof ApiError ? error.status : undefined;
  if (status === 409) return { start, error: new Error(t("file.nameTaken", { path: document.path })) };
  const listed = status === 400 && problems.some(({ level }) => level === "fault");
  return { start, error: listed ? new Error(t("file.hasFaults")) : error };
}

export function FileBar({ onOpen }: { onOpen: (document: Document) => void }) {
  const { t } = useTranslation("editor");
  const { document, store, file, checked, maySave, select } = useEditor();
  const { path, stored } = document;
  const [state, unsaved] = [stateOf(document), isUnsaved(document)];
  const picker = useRef<HTMLInputElement>(null);
  const [choosing, setChoosing] = useState(false);
  const [asked, ask] = useState<{ name: string; next: () => Promise<Document> }>();
  const leaving = useLeaveGuard(unsaved);
  const saving = useSaving();
  const opening = useMutation({
    mutationFn: (next: () => Promise<Document>) => next(),
    onSuccess(next) {
      forget(stored?.path);
      onOpen(next);
    },
  });

  /** A new document also takes the place of an earlier new one that this tab has kept. */
  function start(next: () => Promise<Document>, isNew = false) {
    const lost = [unsaved && document, isNew && stored && kept()].flatMap((each) => (each ? each.path : []));
    if (lost.length) ask({ name: lost.join(", "), next });
    else opening.mutate(next);
  }

  async function afresh(name?: string, dagId?: string) {
    if (name === stored?.path) forget(name);
    return open(name, dagId);
  }

  function onDiscard() {
    if (leaving) forget(stored?.path);
    else opening.mutate(asked!.next);
    leaving?.leave();
    ask(undefined);
  }

  const { workflows } = file;
  return (
    <>
      <header className="bar">
        <a href={href({ page: "list" })}>{t("common:workflows")}</a>
        <span className="muted">/</span>
        <FileName />
        {workflows.length > 1 && (
          <select
            aria-label={t("workflow.title")}
            value={file.position}
            onChange={({ target: { value } }) => {
              select([]);
              store.update((now) => switched(now, Number(value)));
            }}
          >
            {workflows.map(({ workflow }, position) => (
              <option key={position} value={position}>
                {textOf(workflow.wfName || workflow.dagId || workflow.id)}
              </option>
            ))}
          </select>
        )}
        <span role="status" className="state" data-state={state}>
          {t(`state.${state}`)}
        </span>
        {state === "open" && checked && <a href={href({ page: "run", dagId: checked.dagId })}>{t("file.runs")}</a>}
        <span className="gap" />
        <Tool
          icon={Eraser}
          label={t("file.discard")}
          disabled={!unsaved}
          onClick={() => start(() => afresh(stored?.path, checked?.dagId))}
        />
        <button onClick={() => start(async () => blank(), true)}>
          <FilePlus size={14} /> {t("file.new")}
        </button>
        <button onClick={() => setChoosing(true)}>
          <FolderOpen size={14} /> {t("file.open")}
        </button>
        <button onClick={() => picker.current?.click()}>
          <Upload size={14} /> {t("file.import")}
        </button>
        <input
          ref={picker}
          hidden
          type="file"
          accept=".json,application/json"
          onChange={({ target }) => {
            const upload = target.files?.[0];
            if (upload) start(() => imported(upload), true);
            target.value = "";
          }}
        />
        <button onClick={() => download(path.split("/").at(-1)!, file.text)}>
          <Download size={14} /> {t("file.download")}
        </button>
        <button
          className="primary"
          disabled={!maySave || state === "saving" || state === "conflict"}
          title={maySave ? undefined : t("file.howToAllow")}
          onClick={saving.start}
        >
          <Save size={14} /> {t(maySave ? "file.save" : "file.savingIsOff")}
        </button>
      </header>
      <Failure error={saving.error} />
      {opening.error && (
        <p role="alert" className="note fault">
          {opening.error.message}{" "}
          <button className="as-link" onClick={opening.reset}>
            {t("dismiss")}
          </button>
        </p>
      )}
      {stored && stored.path !== path && <p className="note">{t("file.willMove", { from: stored.path, to: path })}</p>}
      <News />
      {document.theirs && <Conflict key={document.theirs.version} onReplace={saving.start} />}
      {choosing && (
        <OpenDialog
          onChoose={({ file, dagId }) => {
            setChoosing(false);
            start(() => afresh(file, dagId));
          }}
          onClose={() => setChoosing(false)}
        />
      )}
      {(asked || leaving) && (
        <Dialog
          title={t("discard.title")}
          action={t("discard.action")}
          onConfirm={onDiscard}
          onClose={leaving?.stay ?? (() => ask(undefined))}
        >
          <p>{t("discard.text", { name: asked?.name ?? path })}</p>
        </Dialog>
      )}
    </>
  );
}
