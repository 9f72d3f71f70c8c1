import { BaseEdge, type Edge, EdgeLabelRenderer, type EdgeProps } from "@xyflow/react";
import { Check } from "lucide-react";
import { memo } from "react";
import { useTranslation } from "react-i18next";

import { Flag } from "./CardNode";
import { type Link, type Point, ROW_HEIGHT, worst } from "./model";

export type FlowEdge = Edge<Link & { bends?: Point[]; detour?: number }, "link">;

const ARROW = 7;

function curve(from: Point, to: Point): string {
  const pull = Math.max((to.y - from.y) / 2, 12);
  return `C${from.x},${from.y + pull} ${to.x},${to.y - pull} ${to.x},${to.y}`;
}

/** Straight down through each row that it crosses, and curved in the gaps. */
function downwards(start: Point, end: Point, bends: Point[]) {
  const tops = [...bends.map(({ x, y }) => ({ x, y: y - ROW_HEIGHT / 2 })), end];
  const bottoms = [start, ...bends.map(({ x, y }) => ({ x, y: y + ROW_HEIGHT / 2 }))];
  return {
    path: "M" + bottoms.map((from, index) => `${from.x},${from.y}${curve(from, tops[index]!)}`).join("L"),
    middle: { x: (start.x + tops[0]!.x) / 2, y: (start.y + tops[0]!.y) / 2 },
  };
}

/** Up the line at `x`. */
function upwards(start: Point, end: Point, x: number) {
  return {
    path: `M${start.x},${start.y}v16H${x}V${end.y - 12}H${end.x}V${end.y}`,
    middle: { x, y: (start.y + end.y) / 2 },
  };
}

export const LinkEdge = memo(({ sourceX, sourceY, targetX, targetY, data }: EdgeProps<FlowEdge>) => {
  const { t } = useTranslation("graph");
  const { label, look, problems, bends = [], detour } = data!;
  const start = { x: sourceX, y: sourceY };
  const end = { x: targetX, y: targetY - ARROW };
  const { path, middle } = detour === undefined ? downwards(start, end, bends) : upwards(start, end, detour);
  return (
    <g className="link" data-look={look} data-problem={worst(problems)}>
      <BaseEdge path={path} />
      <path className="arrow" d={`M${end.x - 4.5},${end.y}h9l-4.5,${ARROW}z`} />
      {(label || worst(problems)) && (
        <EdgeLabelRenderer>
          <div className="link-label" data-look={look} style={{ left: middle.x, top: middle.y }}>
            {look === "chosen" && <Check size={12} aria-label={t("chosen")} />}
            {label}
            <Flag problems={problems} />
          </div>
        </EdgeLabelRenderer>
      )}
    </g>
  );
});
