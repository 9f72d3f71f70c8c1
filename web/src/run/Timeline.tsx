import { Flame } from "lucide-react";
import { useTranslation } from "react-i18next";

import { duration } from "../format";
import { LOOKS } from "../graph/looks";
import type { Lane, OutlineNode, RunView, Span } from "../types";
import { lookOf } from "./nodes";
import { nameOf, statusOf } from "./spans";

const MAX_ROWS = 5000;
const KINDS: Span["kind"][] = ["running", "queue", "pool", "delay", "person", "inside", "idle"];

interface Props {
  view: RunView;
  selected?: string;
  onSelect: (id: string) => void;
}

export function Timeline({ view, selected, onSelect }: Props) {
  const { t } = useTranslation("runs");
  const { lanes, seconds } = view.timeline;
  if (!lanes.length) return <p className="empty">{t("timeline.empty")}</p>;
  const drawn = new Set(lanes.flatMap((lane) => lane.spans.map((span) => span.kind)));
  const critical = new Set(view.criticalPath);
  const nodes = new Map(view.outline.nodes.map((node) => [node.id, node]));
  return (
    <div className="page timeline">
      <p className="legend">
        {KINDS.filter((kind) => drawn.has(kind)).map((kind) => (
          <span key={kind}>
            <i className={kind} /> {t(`span.${kind}`)}
          </span>
        ))}
        <span>
          <i className="slack" /> {t("timeline.slack")}
        </span>
        <span>
          <Flame size={14} className="flame" /> {t("timeline.critical")}
        </span>
      </p>
      <div className="lane head">
        <span>{t("node")}</span>
        <span className="axis">
          {[0, 0.5, 1].map((share) => (
            <span key={share}>{share ? duration(seconds * share) : 0}</span>
          ))}
        </span>
        <span>{t("waited")}</span>
        <span>{t("ran")}</span>
        <span>{t("slack")}</span>
      </div>
      {lanes.slice(0, MAX_ROWS).map((lane) => (
        <Row
          key={lane.id}
          lane={lane}
          node={nodes.get(lane.id)!}
          view={view}
          critical={critical.has(lane.id)}
          selected={selected}
          onSelect={onSelect}
        />
      ))}
      {lanes.length > MAX_ROWS && <p className="muted">{t("timeline.cut", { most: MAX_ROWS })}</p>}
    </div>
  );
}

type RowProps = Props & { lane: Lane; node: OutlineNode; critical: boolean };

function Row({ lane, node, view, critical, selected, onSelect }: RowProps) {
  const { t } = useTranslation("runs");
  const [report, slack] = [view.report.nodes[node.id], view.slack[node.id]];
  const look = lookOf(node, view.report, lane);
  const { icon: Icon } = LOOKS[look];
  const last = lane.spans.at(-1)!;
  const total = Math.max(view.timeline.seconds, 0.001);
  const place = (from: number, to: number) => ({
    left: `${(100 * from) / total}%`,
    width: `${(100 * (Math.min(to, total) - from)) / total}%`,
  });
  return (
    <button
      className="lane"
      data-id={node.id}
      data-look={look}
      data-critical={critical}
      aria-pressed={node.id === selected}
      onClick={() => onSelect(node.id)}
    >
      <span className="name" title={node.name}>
        <Icon size={14} aria-label={t(`graph:look.${look}`)} />
        <span>{node.name}</span>
        {critical && <Flame size={14} className="flame" aria-label={t("timeline.onCritical")} />}
      </span>
      <span className="track">
        {!lane.now && !!slack && <i className="slack" style={place(last.end, last.end + slack)} />}
        {lane.spans.map((span, index) => {
          const name = nameOf(span, node, report, t);
          return (
            <i
              key={index}
              className={span.kind}
              data-look={statusOf(span, report)}
              title={`${name}: ${duration(span.end - span.start)}`}
              style={place(span.start, span.end)}
            >
              {span.kind !== "running" && <span>{name}</span>}
            </i>
          );
        })}
      </span>
      <span>{duration(lane.waitedSeconds)}</span>
      <span>{duration(lane.ranSeconds || null)}</span>
      <span>{critical ? t("common:none") : duration(lane.now ? null : slack)}</span>
    </button>
  );
}
