import { Flame } from "lucide-react";
import { useEffect, useState } from "react";

import { duration } from "../format";
import { LOOKS, nodeLook } from "../graph/looks";
import { isLive, type RunView } from "../types";
import { spansOf } from "./spans";

const MAX_ROWS = 5000;

function useNow(ticking: boolean): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = ticking ? setInterval(() => setNow(Date.now()), 1000) : undefined;
    return () => clearInterval(timer);
  }, [ticking]);
  return now;
}

export function Timeline({
  view,
  selected,
  onSelect,
}: {
  view: RunView;
  selected?: string;
  onSelect: (id: string) => void;
}) {
  const { outline, report, slack } = view;
  const spans = spansOf(report, useNow(isLive(report.status)));
  if (!spans.length) return <p className="empty">No node has started.</p>;
  const total = spans.reduce((most, span) => Math.max(most, span.end), 0.001);
  const place = (from: number, to: number) => ({
    left: `${(100 * from) / total}%`,
    width: `${(100 * (Math.min(to, total) - from)) / total}%`,
  });
  const critical = new Set(view.criticalPath);
  const nodes = new Map(outline.nodes.map((node) => [node.id, node]));
  return (
    <div className="page timeline">
      <p className="legend">
        <span>
          <i className="waiting" /> Waiting
        </span>
        <span>
          <i className="running" /> Running
        </span>
        <span>
          <i className="slack" /> Slack: how much later it could have ended
        </span>
        <span>
          <Flame size={14} className="flame" /> Critical path
        </span>
      </p>
      <div className="lane head">
        <span>Node</span>
        <span className="axis">
          {[0, 0.5, 1].map((share) => (
            <span key={share}>{share ? duration(total * share) : 0}</span>
          ))}
        </span>
        <span>Waited</span>
        <span>Ran</span>
        <span>Slack</span>
      </div>
      {spans.slice(0, MAX_ROWS).map(({ id, ready, start, end }) => {
        const node = nodes.get(id);
        if (!node) return null;
        const look = nodeLook(node, report.nodes[id], report.status);
        const { icon: Icon, label } = LOOKS[look];
        return (
          <button
            key={id}
            className="lane"
            data-look={look}
            data-critical={critical.has(id)}
            aria-pressed={id === selected}
            onClick={() => onSelect(id)}
          >
            <span className="name" title={node.name}>
              <Icon size={14} aria-label={label} />
              <span>{node.name}</span>
              {critical.has(id) && <Flame size={14} className="flame" aria-label="on the critical path" />}
            </span>
            <span className="track">
              <i className="waiting" style={place(ready, start)} />
              {(slack[id] ?? 0) > 0 && <i className="slack" style={place(end, end + slack[id]!)} />}
              <i className="running" style={place(start, end)} />
            </span>
            <span>{duration(start - ready)}</span>
            <span>{duration(end - start)}</span>
            <span>{critical.has(id) ? "none" : duration(slack[id])}</span>
          </button>
        );
      })}
      {spans.length > MAX_ROWS && <p className="muted">These are the first {MAX_ROWS} nodes to start.</p>}
    </div>
  );
}
