import { Handle, type Node, type NodeProps, Position } from "@xyflow/react";
import { Diamond, Layers, SquareTerminal, TriangleAlert } from "lucide-react";
import { memo } from "react";
import { useTranslation } from "react-i18next";

import { LOOKS } from "./looks";
import { type Card, type Problem, worst } from "./model";

export type FlowNode = Node<Card, "card">;

export const KINDS = {
  JOB: { icon: SquareTerminal },
  DECISION: { icon: Diamond },
  NESTED_WORKFLOW: { icon: Layers },
};

export function Flag({ problems }: { problems?: Problem[] }) {
  return problems?.length ? (
    <span className={`flag ${worst(problems)}`} title={problems.map((problem) => problem.message).join("\n")}>
      <TriangleAlert size={12} /> {problems.length}
    </span>
  ) : null;
}

export const CardNode = memo(({ data, isConnectable }: NodeProps<FlowNode>) => {
  const { t } = useTranslation("graph");
  const { icon: Icon } = data.look ? LOOKS[data.look] : KINDS[data.kind];
  const label = t(data.look ? `look.${data.look}` : `kind.${data.kind}`);
  const words = data.look && !(data.kind === "DECISION" && data.detail) ? [label, data.detail] : [data.detail || label];
  return (
    <div className="card" data-kind={data.kind} data-look={data.look} data-problem={worst(data.problems)}>
      {data.kind === "DECISION" && (
        <svg className="diamond" viewBox="0 0 220 84">
          <polygon points="110,1 219,42 110,83 1,42" />
        </svg>
      )}
      <strong title={data.name}>{data.name}</strong>
      <small>
        <Icon size={13} />
        <span>{words.filter(Boolean).join(" · ")}</span>
      </small>
      {data.progress !== undefined && <progress value={data.progress} />}
      {data.number && <span className="number">{data.number}</span>}
      <Flag problems={data.problems} />
      <Handle type="target" position={Position.Top} isConnectable={isConnectable} />
      <Handle type="source" position={Position.Bottom} isConnectable={isConnectable} />
    </div>
  );
});
