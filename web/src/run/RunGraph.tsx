import { useQuery } from "@tanstack/react-query";
import type { TFunction } from "i18next";
import { useMemo } from "react";
import { useTranslation } from "react-i18next";

import { duration } from "../format";
import { arrange } from "../graph/arrange";
import { Canvas } from "../graph/Canvas";
import { linkLook, sideOf } from "../graph/looks";
import type { Card, Link } from "../graph/model";
import type { Lane, NodeReport, Outline, OutlineNode, Report } from "../types";
import { Pending } from "../ui/parts";
import { lookOf } from "./nodes";

interface Props {
  outline: Outline;
  report?: Report;
  lanes?: Lane[];
  selected?: string;
  onSelect?: (id?: string) => void;
}

function detail(node: OutlineNode, { status, result, end, tries = 0 }: NodeReport, lane: Lane, t: TFunction): string {
  if (status === "CANCELED") return "";
  if (lane.now && lane.now !== "running") return t(`span.${lane.now}`);
  if (node.type === "DECISION") return status === "SUCCEED" ? String(result) : "";
  return [end && duration(lane.ranSeconds), tries > 1 && t("tries", { count: tries })].filter(Boolean).join(" · ");
}

function toCard(node: OutlineNode, run: Report | undefined, lane: Lane | undefined, t: TFunction): Card {
  const card = { id: node.id, kind: node.type, name: node.name };
  const report = run?.nodes[node.id];
  if (!run) return { ...card, look: node.enable ? undefined : "DISABLED" };
  const progress = report?.status === "RUNNING" ? report.progress : undefined;
  return { ...card, look: lookOf(node, run, lane), detail: report && lane && detail(node, report, lane, t), progress };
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

export function RunGraph({ outline, report, lanes, selected, onSelect }: Props) {
  const { t } = useTranslation("runs");
  const layoutQuery = useMemo(() => {
    const shape = { nodes: outline.nodes.map(({ id, type }) => ({ id, kind: type })), links: outline.edges };
    return { queryKey: ["layout", JSON.stringify(shape)], queryFn: () => arrange(shape), staleTime: "static" } as const;
  }, [outline]);
  const { data: layout, error } = useQuery(layoutQuery);
  const cards = useMemo(() => {
    const byId = new Map(lanes?.map((lane) => [lane.id, lane]));
    return outline.nodes.map((node) => toCard(node, report, byId.get(node.id), t));
  }, [outline, report, lanes, t]);
  const links = useMemo(() => toLinks(outline, report), [outline, report]);
  const chosen = useMemo(() => (selected ? [selected] : []), [selected]);
  if (!layout) return <Pending error={error} />;
  return (
    <Canvas
      cards={cards}
      links={links}
      layout={layout}
      selected={chosen}
      focus={selected ?? report?.failedNode ?? lanes?.find((lane) => lane.now)?.id}
      nodesDraggable={false}
      nodesConnectable={false}
      edgesFocusable={false}
      deleteKeyCode={null}
      onNodesChange={(changes) => {
        for (const change of changes.getByType("select")) if (change.selected) onSelect?.(change.id);
      }}
      onPaneClick={() => onSelect?.()}
    />
  );
}
