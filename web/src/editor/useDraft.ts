/** The editor's state: the workflow and its layout with undo, and what the validator says of it. */
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useEffect, useMemo, useState } from "react";

import type { Layout } from "../graph/model";
import { toText } from "./json";
import { checkDraft, type PlacedProblem } from "./server";
import { fileOf, keepSession, type Session } from "./session";
import { begin, record, redo, undo } from "./undo";
import type { WorkflowFile } from "./workflowFile";

interface State {
  file: WorkflowFile;
  layout: Layout;
}

export type Draft = ReturnType<typeof useDraft>;

function useSettled<Value>(value: Value): Value {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), 250);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}

export function useDraft(opened: Session, keptAs: string | undefined) {
  const [about, setAbout] = useState(opened);
  const { path, position, workflows } = about;
  const [history, setHistory] = useState(() =>
    begin<State>({ file: fileOf(opened.text, workflows[position]!.pointer), layout: opened.layout }),
  );
  const { file, layout } = history.present;
  const text = useMemo(() => toText(file.document), [file]);
  const session = useMemo(() => ({ ...about, text, layout }), [about, text, layout]);
  useEffect(() => keepSession(keptAs, session), [keptAs, session]);

  const settled = useSettled(text);
  const check = useQuery({
    queryKey: ["check", path, position, settled],
    queryFn: () => checkDraft({ path, position }, settled),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const problems = useMemo<PlacedProblem[]>(
    () =>
      check.error
        ? [{ level: "fault", message: check.error.message, node: null, edge: null }]
        : (check.data?.problems ?? []),
    [check.data, check.error],
  );

  return {
    session,
    file,
    layout,
    problems,
    dagId: check.data?.dagId,
    checking: settled !== text || check.isFetching,
    unsaved: text !== about.cleanText,
    describe: (changes: Partial<Session>) => setAbout((now) => ({ ...now, ...changes })),
    change: (changes: Partial<State>, key?: string) =>
      setHistory((now) => record(now, { ...now.present, ...changes }, key)),
    undo: history.past.length ? () => setHistory(undo) : undefined,
    redo: history.future.length ? () => setHistory(redo) : undefined,
  };
}
