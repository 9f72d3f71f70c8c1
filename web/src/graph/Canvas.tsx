import { replaceEqualDeep } from "@tanstack/react-query";
import { Background, Controls, Position, ReactFlow, type ReactFlowProps } from "@xyflow/react";
import type { TFunction } from "i18next";
import { useMemo, useRef, useState } from "react";
import { useTranslation } from "react-i18next";

import { CardNode, type FlowNode } from "./CardNode";
import { type FlowEdge, LinkEdge } from "./LinkEdge";
import { type Card, detourOf, endsOf, type Layout, type Link, sizeOf } from "./model";
import { FAR_ZOOM, openingView } from "./opening";
import { Overview } from "./Overview";

const NODE_TYPES = { card: CardNode };
const EDGE_TYPES = { link: LinkEdge };
const CENTRE: [number, number] = [0.5, 0.5];
const LARGE = 150;

export const FIT = { maxZoom: 1, padding: "24px", includeHiddenNodes: true } as const;

interface Props extends ReactFlowProps<FlowNode, FlowEdge> {
  cards: Card[];
  links: Link[];
  layout: Layout;
  selected: readonly string[];
  /** The node on which a graph opens if it is too large to read whole. */
  focus?: string;
}

/** Keeps the parts that are equal to last time, so that only changed nodes are drawn again. */
function useShared<Value>(value: Value): Value {
  const last = useRef(value);
  return useMemo(() => (last.current = replaceEqualDeep(last.current, value)), [value]);
}

function flowNode(card: Card, layout: Layout, selected: boolean, t: TFunction): FlowNode {
  const size = sizeOf(card.kind);
  const handle = { x: size.width / 2, width: 0, height: 0 };
  return {
    id: card.id,
    type: "card",
    data: card,
    position: layout.centres[card.id] ?? { x: 0, y: 0 },
    selected,
    ariaLabel: card.look ? `${card.name}: ${t(`look.${card.look}`)}` : card.name,
    // With its size and handles given, a node that is out of view need never be drawn to be measured.
    ...size,
    measured: size,
    handles: [
      { ...handle, type: "target", position: Position.Top, y: 0 },
      { ...handle, type: "source", position: Position.Bottom, y: size.height },
    ],
  };
}

function flowEdge(link: Link, layout: Layout, selected: boolean): FlowEdge {
  const data = { ...link, bends: layout.bends[endsOf(link)], detour: detourOf(link, layout) };
  return { id: link.id, type: "link", source: link.from, target: link.to, data, selected };
}

export function Canvas({ cards, links, layout, selected, focus, children, ...rest }: Props) {
  const { t } = useTranslation("graph");
  const pane = useRef<HTMLDivElement>(null);
  const [opened, setOpened] = useState(false);
  const large = cards.length > LARGE;
  const [zoomedOut, setZoomedOut] = useState(false);
  const far = large && zoomedOut;
  const [nodes, edges] = useShared(
    useMemo(() => {
      const chosen = new Set(selected);
      return [
        cards.map((card) => ({ ...flowNode(card, layout, chosen.has(card.id), t), hidden: far })),
        far ? [] : links.map((link) => flowEdge(link, layout, chosen.has(link.id))),
      ] as const;
    }, [cards, links, layout, selected, far, t]),
  );
  const labels = useMemo(
    () => ({
      "controls.zoomIn.ariaLabel": t("zoomIn"),
      "controls.zoomOut.ariaLabel": t("zoomOut"),
      "controls.fitView.ariaLabel": t("fit"),
    }),
    [t],
  );
  return (
    <ReactFlow<FlowNode, FlowEdge>
      ref={pane}
      nodes={nodes}
      edges={edges}
      nodeTypes={NODE_TYPES}
      edgeTypes={EDGE_TYPES}
      nodeOrigin={CENTRE}
      minZoom={large ? 0.005 : 0.05}
      maxZoom={1.6}
      zoomOnDoubleClick={false}
      // A raised edge would be drawn across its own label.
      zIndexMode="manual"
      onlyRenderVisibleElements={large}
      className={[large && "large", !opened && "opening"].filter(Boolean).join(" ")}
      ariaLabelConfig={labels}
      onInit={(flow) => {
        if (pane.current)
          void flow.setViewport(
            openingView(cards, layout, pane.current.getBoundingClientRect(), layout.centres[focus ?? ""]),
          );
        setOpened(true);
      }}
      onViewportChange={({ zoom }) => setZoomedOut(zoom < FAR_ZOOM)}
      {...rest}
    >
      {!large && <Background gap={20} />}
      {far && <Overview cards={cards} links={links} layout={layout} />}
      <Controls showInteractive={false} fitViewOptions={FIT} />
      {children}
    </ReactFlow>
  );
}
