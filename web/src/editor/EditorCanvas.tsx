import { useMutation } from "@tanstack/react-query";
import { type EdgeChangeset, type NodeChangeset, useReactFlow } from "@xyflow/react";
import { Network, Redo2, Undo2 } from "lucide-react";
import { type Dispatch, type DragEvent, type SetStateAction, useEffect, useMemo, useState } from "react";

import { Canvas, FIT } from "../graph/Canvas";
import { type FlowNode, KINDS } from "../graph/CardNode";
import type { FlowEdge } from "../graph/LinkEdge";
import type { Card, Layout, Link, Point } from "../graph/model";
import type { Kind } from "../types";
import { Failure, Tool } from "../ui/parts";
import { addNode, connect, nextNodeId, remove } from "./edits";
import { type Folder, jobIdsOf } from "./server";
import { layoutOf } from "./session";
import type { Draft } from "./useDraft";

const DRAGGED = "application/x-powerdag-node";
const DELETE_KEYS = ["Delete", "Backspace"];

export interface EditingProps {
  draft: Draft;
  folder: Folder;
  cards: Card[];
  links: Link[];
  selected: string[];
  onSelect: Dispatch<SetStateAction<string[]>>;
}

/** The route of an edge no longer fits once one of its ends has moved. */
function withMoves(layout: Layout, moves: Record<string, Point>): Layout {
  const bends = Object.entries(layout.bends).filter(([ends]) => !ends.split(">").some((id) => id in moves));
  return { centres: { ...layout.centres, ...moves }, bends: Object.fromEntries(bends) };
}

function useUndoKeys({ undo, redo }: Draft) {
  useEffect(() => {
    function onKey(event: KeyboardEvent) {
      const key = event.key.toLowerCase();
      const typing = event.target instanceof Element && event.target.closest("input, textarea, dialog");
      if (typing || !(event.ctrlKey || event.metaKey) || (key !== "z" && key !== "y")) return;
      event.preventDefault();
      (key === "y" || event.shiftKey ? redo : undo)?.();
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, [undo, redo]);
}

export function EditorCanvas({ draft, folder, cards, links, selected, onSelect }: EditingProps) {
  const { file, layout } = draft;
  const flow = useReactFlow();
  const [dragging, setDragging] = useState<Record<string, Point>>();

  const shown = useMemo(() => (dragging ? withMoves(layout, dragging) : layout), [layout, dragging]);
  const arrange = useMutation({
    mutationFn: () => layoutOf(file),
    onSuccess(arranged) {
      draft.change({ layout: arranged });
      void flow.fitView(FIT);
    },
  });
  useUndoKeys(draft);

  function add(kind: Kind, at: Point) {
    const id = nextNodeId(file);
    draft.change({ file: addNode(file, kind, jobIdsOf(folder)), layout: withMoves(layout, { [id]: at }) });
    onSelect([id]);
  }

  /** For a click or a key press, which name no place. */
  function addBelow(kind: Kind) {
    const lowest = cards.map(({ id }) => layout.centres[id] ?? { x: 0, y: 0 }).sort((one, other) => other.y - one.y)[0];
    add(kind, lowest ? { x: lowest.x, y: lowest.y + 120 } : { x: 0, y: 0 });
    void flow.fitView(FIT);
  }

  function onDrop(event: DragEvent) {
    event.preventDefault();
    const kind = event.dataTransfer.getData(DRAGGED);
    if (kind in KINDS) add(kind as Kind, flow.screenToFlowPosition({ x: event.clientX, y: event.clientY }));
  }

  function onSelectionChanges(changes: NodeChangeset<FlowNode> | EdgeChangeset<FlowEdge>) {
    for (const change of changes) {
      if (change.type !== "select") continue;
      onSelect((now) => [...now.filter((id) => id !== change.id), ...(change.selected ? [change.id] : [])]);
    }
  }

  function onNodesChange(changes: NodeChangeset<FlowNode>) {
    onSelectionChanges(changes);
    const moved = changes.getByType("position");
    if (!moved.length) return;
    const moves = Object.fromEntries(moved.flatMap(({ id, position }) => (position ? [[id, position]] : [])));
    const dropped = !moved[0]!.dragging;
    setDragging(dropped ? undefined : moves);
    if (dropped) draft.change({ layout: withMoves(layout, moves) });
  }

  return (
    <>
      <div className="bar" role="toolbar" aria-label="Canvas">
        {Object.entries(KINDS).map(([kind, { icon: Icon, label }]) => (
          <button
            key={kind}
            className="piece"
            title="Drag it onto the canvas, or click"
            draggable
            onDragStart={(event) => event.dataTransfer.setData(DRAGGED, kind)}
            onClick={() => addBelow(kind as Kind)}
          >
            <Icon size={14} /> {label}
          </button>
        ))}
        <span className="gap" />
        <Tool icon={Undo2} label="Undo" disabled={!draft.undo} onClick={draft.undo} />
        <Tool icon={Redo2} label="Redo" disabled={!draft.redo} onClick={draft.redo} />
        <Tool icon={Network} label="Auto-layout" disabled={arrange.isPending} onClick={() => arrange.mutate()} />
      </div>
      <Failure error={arrange.error} />
      <Canvas
        cards={cards}
        links={links}
        layout={shown}
        selected={selected}

        connectionRadius={40}
        deleteKeyCode={DELETE_KEYS}
        onNodesChange={onNodesChange}
        onEdgesChange={onSelectionChanges}
        onConnect={({ source, target }) => draft.change({ file: connect(file, source, target) })}
        onDelete={({ nodes, edges }) => {
          draft.change({
            file: remove(
              file,
              [...nodes, ...edges].map(({ id }) => id),
            ),
          });
          onSelect([]);
        }}
        onDragOver={(event) => event.preventDefault()}
        onDrop={onDrop}
      >
        {!cards.length && (
          <p className="hint">Drag a job onto the canvas. Connect nodes by dragging from the dot below one.</p>
        )}
      </Canvas>
    </>
  );
}
