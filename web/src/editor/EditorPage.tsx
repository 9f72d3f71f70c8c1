import { useQuery } from "@tanstack/react-query";
import { ReactFlowProvider } from "@xyflow/react";
import { useMemo, useState } from "react";

import { Pending, Tabs } from "../ui/parts";
import { draw, type Outcomes } from "./drawing";
import { EditorCanvas } from "./EditorCanvas";
import { FileBar } from "./FileBar";
import { Problems } from "./Problems";
import { Properties } from "./Properties";
import { type Folder, folderQuery } from "./server";
import { keptSession, loadSession, type Session } from "./session";
import { Trial } from "./Trial";
import { useDraft } from "./useDraft";

const PANELS = ["Properties", "Try decisions"] as const;

export function EditorPage({ file, dagId }: { file?: string; dagId?: string }) {
  const folder = useQuery(folderQuery);
  // Each session that replaces another gets a fresh editor, with nothing to undo.
  const [{ count, given }, replace] = useState<{ count: number; given?: Session }>({ count: 0 });
  const opened = useQuery({
    queryKey: ["session", file, dagId, count],
    queryFn: async () => given ?? keptSession(file) ?? loadSession(file, dagId),
    staleTime: "static",
    gcTime: 0,
  });
  if (!folder.data || !opened.data) return <Pending error={folder.error ?? opened.error} />;
  const onReplace = (session: Session) => replace({ count: count + 1, given: session });
  return (
    <ReactFlowProvider key={count}>
      <Editor opened={opened.data} keptAs={file} folder={folder.data} onReplace={onReplace} />
    </ReactFlowProvider>
  );
}

interface Props {
  opened: Session;
  keptAs?: string;
  folder: Folder;
  onReplace: (session: Session) => void;
}

function Editor({ opened, keptAs, folder, onReplace }: Props) {
  const draft = useDraft(opened, keptAs);
  const { file, problems } = draft;
  const [selected, select] = useState<string[]>([]);
  const [panel, show] = useState<(typeof PANELS)[number]>("Properties");
  const [trial, setTrial] = useState<{ text: string; outcomes: Outcomes }>();
  const outcomes = panel === "Try decisions" && trial?.text === draft.session.text ? trial.outcomes : undefined;
  const drawing = useMemo(() => draw(file, folder, problems, outcomes), [file, folder, problems, outcomes]);
  return (
    <>
      <FileBar draft={draft} folder={folder} onReplace={onReplace} />
      <main className="split editor">
        <div className="stack">
          <EditorCanvas draft={draft} folder={folder} {...drawing} selected={selected} onSelect={select} />
          <Problems draft={draft} cards={drawing.cards} onSelect={(id) => select([id])} />
        </div>
        <aside>
          <Tabs names={PANELS} current={panel} onChange={show} />
          {panel === "Properties" && (
            <Properties draft={draft} folder={folder} {...drawing} selected={selected} onSelect={select} />
          )}
          <div hidden={panel !== "Try decisions"}>
            <Trial session={draft.session} cards={drawing.cards} outcomes={outcomes} onTried={setTrial} />
          </div>
        </aside>
      </main>
    </>
  );
}
