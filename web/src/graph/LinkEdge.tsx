import { BaseEdge, type Edge, EdgeLabelRenderer, type EdgeProps } from "@xyflow/react";
import { Check } from "lucide-react";
import { memo } from "react";

import { Flag } from "./CardNode";
import { type Link, type Point, ROW_HEIGHT, worst } from "./model";

export type FlowEdge = Edge<Link & { bends?: Point[] }, "link">;

const ARROW = 7;

function curve(from: Point, to: Point): string {
  const pull = Math.max(Math.abs(to.y - from.y) / 2, to.y < from.y ? 70 : 12);
  return `C${from.x},${from.y + pull} ${to.x},${to.y - pull} ${to.x},${to.y}`;
}

export const LinkEdge = memo(({ sourceX, sourceY, targetX, targetY, data }: EdgeProps<FlowEdge>) => {
  const { label, look, problems, bends = [] } = data!;
  const start = { x: sourceX, y: sourceY };
  const end = { x: targetX, y: targetY - ARROW };
  // Straight down through each row that it crosses, and curved in the gaps.
  const tops = [...bends.map(({ x, y }) => ({ x, y: y - ROW_HEIGHT / 2 })), end];
  const bottoms = [start, ...bends.map(({ x, y }) => ({ x, y: y + ROW_HEIGHT / 2 }))];
  const path = "M" + bottoms.map((from, index) => `${from.x},${from.y}${curve(from, tops[index]!)}`).join("L");
  const middle = { x: (start.x + tops[0]!.x) / 2, y: (start.y + tops[0]!.y) / 2 };
  return (
    <g className="link" data-look={look} data-problem={worst(problems)}>
      <BaseEdge path={path} />
      <path className="arrow" d={`M${end.x - 4.5},${end.y}h9l-4.5,${ARROW}z`} />
      {(label || worst(problems)) && (
        <EdgeLabelRenderer>
          <div className="link-label" data-look={look} style={{ left: middle.x, top: middle.y }}>
            {look === "chosen" && <Check size={12} aria-label="chosen" />}
            {label}
            <Flag problems={problems} />
          </div>
        </EdgeLabelRenderer>
      )}
    </g>
  );
});
