import { type EdgeChangeset, type NodeChangeset, useReactFlow } from "@xyflow/react";
import { Network, Redo2, Undo2 } from "lucide-react";
import { type DragEvent, useEffect, useEffectEvent, useMemo, useRef, useState } from "react";
import { useTranslation } from "react-i18next";

import { Canvas } from "../graph/Canvas";
import { type FlowNode, KINDS } from "../graph/CardNode";
import type { FlowEdge } from "../graph/LinkEdge";
import type { Card, Link, Point } from "../graph/model";
import { openingView } from "../graph/opening";
import type { Kind } from "../types";
import { Pending, Tool } from "../ui/parts";
import { redone, undone } from "./document/document";
import { addNode, connect, nextNodeId } from "./edits";
import { useLayout, withMoves } from "./placing";
import { useShortcuts } from "./shortcuts";
import { useEditor } from "./useEditor";

const DRAGGED = "application/x-powerdag-node";

export function EditorCanvas({ cards, links }: { cards: Card[]; links: Link[] }) {
  const { t } = useTranslation("editor");
  const { document, store, file, layout: byHand, edit, selected, select } = useEditor();
  const flow = useReactFlow();
  const area = useRef<HTMLDivElement>(null);
  const { layout, error, settled } = useLayout(cards, links, byHand);
  const [dragging, setDragging] = useState<Record<string, Point>>();
  const shown = useMemo(() => (layout && dragging ? withMoves(layout, dragging) : layout), [layout, dragging]);
  useShortcuts(area);

  // When cards have come or moved by themselves, the view follows them.
  const arranged = byHand ? cards.filter(({ id }) => !byHand.centres[id]).length : settled && layout?.centres;
  const follow = useEffectEvent(() => {
    const pane = area.current?.querySelector(".react-flow")?.getBoundingClientRect();
    if (!pane || !layout || !flow.viewportInitialized) return;
    const middle = flow.screenToFlowPosition({ x: pane.x + pane.width / 2, y: pane.y + pane.height / 2 });
    void flow.setViewport(openingView(cards, layout, pane, layout.centres[selected[0] ?? ""] ?? middle));
  });
  useEffect(() => void (arranged && follow()), [arranged]);

  function add(kind: Kind, at?: Point) {
    const id = nextNodeId(file);
    const nodeName = `${t(`graph:kind.${kind}`)} ${id}`;
    edit({ file: addNode(file, kind, { nodeName }), ...(at && { layout: withMoves(layout!, { [id]: at }) }) });
    select([id]);
  }

  function onDrop(event: DragEvent) {
    event.preventDefault();
    const kind = event.dataTransfer.getData(DRAGGED);
    if (kind in KINDS) add(kind as Kind, flow.screenToFlowPosition({ x: event.clientX, y: event.clientY }));
  }

  function onSelectionChanges(changes: NodeChangeset<FlowNode> | EdgeChangeset<FlowEdge>) {
    for (const change of changes) {
      if (change.type !== "select") continue;
      select((now) => [...now.filter((id) => id !== change.id), ...(change.selected ? [change.id] : [])]);
    }
  }

  function onNodesChange(changes: NodeChangeset<FlowNode>) {
    onSelectionChanges(changes);
    const moved = changes.getByType("position");
    if (!moved.length) return;
    const moves = Object.fromEntries(moved.flatMap(({ id, position }) => (position ? [[id, position]] : [])));
    const dropped = !moved[0]!.dragging;
    setDragging(dropped ? undefined : moves);
    if (dropped) edit({ layout: withMoves(layout!, moves) });
  }

  const { past, future } = document.history;
  return (
    <div ref={area} className="stack canvas" tabIndex={-1} aria-busy={!settled}>
      <div className="bar" role="toolbar" aria-label={t("canvas.tools")}>
        {Object.entries(KINDS).map(([kind, { icon: Icon }]) => (
          <button
            key={kind}
            className="piece"
            title={t("canvas.piece")}
            draggable
            onDragStart={(event) => event.dataTransfer.setData(DRAGGED, kind)}
            onClick={() => add(kind as Kind)}
          >
            <Icon size={14} /> {t(`graph:kind.${kind}`)}
          </button>
        ))}
        <span className="gap" />
        <Tool icon={Undo2} label={t("canvas.undo")} disabled={!past.length} onClick={() => store.update(undone)} />
        <Tool icon={Redo2} label={t("canvas.redo")} disabled={!future.length} onClick={() => store.update(redone)} />
        <Tool
          icon={Network}
          label={t("canvas.layOut")}
          disabled={!byHand}
          onClick={() => edit({ layout: undefined })}
        />
      </div>
      {shown ? (
        <Canvas
          cards={cards}
          links={links}
          layout={shown}
          selected={selected}
          connectionRadius={40}
          deleteKeyCode={null}
          onNodesChange={onNodesChange}
          onEdgesChange={onSelectionChanges}
          onConnect={({ source, target }) => edit({ file: connect(file, source, target) })}
          onPaneClick={() => area.current?.focus()}
          onDragOver={(event) => event.preventDefault()}
          onDrop={onDrop}
        >
          {!cards.length && <p className="hint">{t("canvas.hint")}</p>}
        </Canvas>
      ) : (
        <Pending error={error} />
      )}
    </div>
  );
}
