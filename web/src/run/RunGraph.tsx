import { useQuery } from "@tanstack/react-query";
import { useMemo } from "react";

import { between, duration } from "../format";
import { arrange } from "../graph/arrange";
import { Canvas } from "../graph/Canvas";
import { linkLook, nodeLook, sideOf } from "../graph/looks";
import type { Card, Link } from "../graph/model";
import type { NodeReport, Outline, OutlineNode, Report } from "../types";
import { Pending } from "../ui/parts";

interface Props {
  outline: Outline;
  report?: Report;
  selected?: string;
  onSelect?: (id?: string) => void;
  onOpen?: (id: string) => void;
}

function detail(node: OutlineNode, { status, result, start, end, tries = 0 }: NodeReport): string {
  if (!node.enable || status === "CANCELED") return "";
  if (node.type === "DECISION") return status === "SUCCEED" ? String(result) : "";
  return [start && end && duration(between(start, end)), tries > 1 && `try ${tries}`].filter(Boolean).join(" · ");
}

function toCard(node: OutlineNode, run?: Report): Card {
  const card = { id: node.id, kind: node.type, name: node.name };
  const report = run?.nodes[node.id];
  if (!run) return { ...card, look: node.enable ? undefined : "DISABLED" };
  const progress = report?.status === "RUNNING" ? report.progress : undefined;
  return { ...card, look: nodeLook(node, report, run.status), detail: report && detail(node, report), progress };
}

function toLinks({ nodes, edges }: Outline, run?: Report): Link[] {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  return edges.map((edge, index) => {
    const source = byId.get(edge.from)!;
    const label = source.type === "DECISION" ? sideOf(edge) : undefined;
    return {
      id: `edge-${index}`,
      from: edge.from,
      to: edge.to,
      label,
      look: linkLook(edge, source, run?.nodes[edge.from]),
    };
  });
}

export function RunGraph({ outline, report, selected, onSelect, onOpen }: Props) {
  const layoutQuery = useMemo(() => {
    const shape = { nodes: outline.nodes.map(({ id, type }) => ({ id, kind: type })), links: outline.edges };
    return { queryKey: ["layout", JSON.stringify(shape)], queryFn: () => arrange(shape), staleTime: "static" } as const;
  }, [outline]);
  const { data: layout, error } = useQuery(layoutQuery);
  const cards = useMemo(() => outline.nodes.map((node) => toCard(node, report)), [outline, report]);
  const links = useMemo(() => toLinks(outline, report), [outline, report]);
  const chosen = useMemo(() => (selected ? [selected] : []), [selected]);
  if (!layout) return <Pending error={error} />;
  return (
    <Canvas
      cards={cards}
      links={links}
      layout={layout}
      selected={chosen}
      focus={report?.failedNode ?? cards.find((card) => card.look === "RUNNING")?.id}
      nodesDraggable={false}
      nodesConnectable={false}
      edgesFocusable={false}
      deleteKeyCode={null}
      onNodesChange={(changes) => {
        for (const change of changes.getByType("select")) if (change.selected) onSelect?.(change.id);
      }}
      onPaneClick={() => onSelect?.()}
      onNodeDoubleClick={(_, node) => onOpen?.(node.id)}
    />
  );
}
