/** Opens the document that the address names, and keeps the address on the document that is open. */
import "./editor.css";

import { useQuery } from "@tanstack/react-query";
import { ReactFlowProvider } from "@xyflow/react";
import { useEffect, useMemo, useRef, useState } from "react";
import { useTranslation } from "react-i18next";

import { replace } from "../navigation";
import { type EditorRoute, href } from "../route";
import { Pending, Tabs } from "../ui/parts";
import type { Document } from "./document/document";
import { open } from "./document/opening";
import { draw } from "./drawing";
import { EditorCanvas } from "./EditorCanvas";
import { FileBar } from "./FileBar";
import type { Forms } from "./forms/shape";
import { Library } from "./panels/Library";
import { Properties } from "./panels/Properties";
import { Trial, useTrial } from "./panels/Trial";
import { Problems } from "./Problems";
import { setupQuery } from "./server";
import { EditorContext, useEditor, useEditorState } from "./useEditor";

const PANELS = ["properties", "library", "trial"] as const;

export default function EditorPage({ file, dagId }: EditorRoute) {
  const { t } = useTranslation();
  const setup = useQuery(setupQuery);
  // Each document that replaces another gets a fresh editor.
  const [session, setSession] = useState<{ key: number; document?: Document; error?: Error }>({ key: 0 });
  const begin = (next: { document?: Document; error?: Error }) => setSession(({ key }) => ({ key: key + 1, ...next }));
  const ownAddress = useRef<string>(undefined);

  useEffect(() => {
    if (href({ page: "editor", file, dagId }) === ownAddress.current) return;
    ownAddress.current = undefined;
    let wanted = true;
    begin({});
    open(file, dagId).then(
      (document) => wanted && begin({ document }),
      (error) => wanted && begin({ error }),
    );
    return () => void (wanted = false);
  }, [file, dagId]);

  function onAddress(route: EditorRoute) {
    ownAddress.current = href(route);
    replace(route);
  }

  if (!setup.data || !session.document) {
    return (
      <>
        <header className="bar">
          <a href={href({ page: "list" })}>{t("workflows")}</a>
        </header>
        <Pending error={setup.error ?? session.error ?? null} />
      </>
    );
  }
  return (
    <ReactFlowProvider key={session.key}>
      <Editor
        opened={session.document}
        setup={setup.data}
        onAddress={onAddress}
        onOpen={(document) => begin({ document })}
      />
    </ReactFlowProvider>
  );
}

interface Props {
  opened: Document;
  setup: { maySave: boolean; forms: Forms };
  onAddress: (route: EditorRoute) => void;
  onOpen: (document: Document) => void;
}

function Editor({ opened, setup, onAddress, onOpen }: Props) {
  const editor = useEditorState(opened, setup);
  const file = editor.document.stored?.path;
  const dagId = file && editor.file.workflows.length > 1 ? editor.checked?.dagId : undefined;
  useEffect(() => onAddress({ page: "editor", file, dagId }), [file, dagId]);
  return (
    <EditorContext value={editor}>
      <FileBar onOpen={onOpen} />
      <Workbench key={editor.file.position} />
    </EditorContext>
  );
}

function Workbench() {
  const { t } = useTranslation("editor");
  const { file, checked, problems, selected } = useEditor();
  const [panel, show] = useState<(typeof PANELS)[number]>("properties");
  const trial = useTrial();
  const outcomes = panel === "trial" ? trial.outcomes : undefined;
  const drawing = useMemo(() => draw(file, checked?.borrowed, problems, outcomes), [file, checked, problems, outcomes]);
  return (
    <main className="split editor">
      <div className="stack">
        <EditorCanvas {...drawing} />
        <Problems cards={drawing.cards} onReveal={() => show("properties")} />
      </div>
      <aside>
        <Tabs names={PANELS} label={(name) => t(`panels.${name}`)} current={panel} onChange={show} />
        {panel === "properties" && <Properties key={selected.join()} {...drawing} />}
        {panel === "library" && <Library />}
        {panel === "trial" && <Trial trial={trial} cards={drawing.cards} />}
      </aside>
    </main>
  );
}
