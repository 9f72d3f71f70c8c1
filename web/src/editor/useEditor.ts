/** All that the editor's parts share: the document, what the validator says of it, and what is selected. */
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { createContext, use, useEffect, useMemo, useRef, useState } from "react";

import { type Content, type Document, edited, fileIn } from "./document/document";
import { forget, keep } from "./document/keeping";
import type { Store } from "./document/saving";
import { dropFreedJobs, edgeId } from "./edits";
import type { Forms } from "./forms/shape";
import { idOf, objectsOf } from "./json";
import { checkDraft, type PlacedProblem } from "./server";
import { useWording } from "./wording";
import type { WorkflowFile } from "./workflowFile";

export type Editor = ReturnType<typeof useEditorState>;

export const EditorContext = createContext<Editor | null>(null);

export const useEditor = () => use(EditorContext)!;

/** The value, once it has stopped changing. */
export function useSettled<Value>(value: Value): Value {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), 250);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}

function useDocument(opened: Document): [Document, Store] {
  const [document, show] = useState(opened);
  const [store] = useState<Store>(() => {
    let latest = opened;
    return { get: () => latest, update: (step) => show((latest = step(latest))) };
  });
  const keptAs = useRef(opened.stored?.path);
  useEffect(() => {
    forget(keptAs.current);
    keptAs.current = document.stored?.path;
    keep(document);
  }, [document]);
  return [document, store];
}

function useCheck(document: Document) {
  const { stored } = document;
  const [file, path] = [useSettled(fileIn(document)), useSettled(document.path)];
  const target = { path, position: file.position, was: stored?.path === path ? undefined : stored?.path };
  const { data, error, isFetching } = useQuery({
    queryKey: ["check", target, file.text],
    queryFn: () => checkDraft(target, file.text),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  // A check that fails, as of a bad file name, takes back nothing that is known of other files.
  const [checked, setChecked] = useState(data);
  if (data && data !== checked) setChecked(data);
  return { checked, error, target, checking: isFetching || file !== fileIn(document) || path !== document.path };
}

/** What an undo or a merge takes away is no longer selected. */
function useSelection(file: WorkflowFile) {
  const [selected, select] = useState<string[]>([]);
  const there = new Set([
    ...objectsOf(file.nodes).map((node) => idOf(node.nodeId)),
    ...file.edges.map((_, at) => edgeId(at)),
  ]);
  if (selected.some((id) => !there.has(id))) select(selected.filter((id) => there.has(id)));
  return [selected, select] as const;
}

export function useEditorState(opened: Document, setup: { maySave: boolean; forms: Forms }) {
  const [document, store] = useDocument(opened);
  const { checked, error, target, checking } = useCheck(document);
  const { file, layout } = document.history.present;
  const [selected, select] = useSelection(file);
  const word = useWording(setup.forms);
  const problems = useMemo<PlacedProblem[]>(
    () =>
      error
        ? [{ level: "fault", message: error.message }]
        : (checked?.problems ?? []).map((problem) => ({ ...problem, message: word(problem, file) })),
    [checked, error, file, word],
  );

  /** How many other files run one of this file's jobs. Undefined until that is known. */
  const usesElsewhere = (jobId: string) =>
    document.stored ? checked && (checked.usedElsewhere[`job ${jobId}`] ?? 0) : 0;

  /** `key` names the input that is being typed in. An id that is half typed frees no job. */
  function edit(changes: Partial<Content>, key?: string) {
    const tidy = changes.file && !key && dropFreedJobs(file, changes.file, (id) => usesElsewhere(id) !== 0);
    store.update((now) => edited(now, tidy ? { ...changes, file: tidy } : changes, key));
  }

  return {
    ...setup,
    ...{ document, store, file, layout, edit },
    ...{ checked, checking, target, problems, usesElsewhere },
    ...{ selected, select },
  };
}
