/** A for-each node's items, with the failed ones first. */
import { useTranslation } from "react-i18next";

import { asText, duration } from "../format";
import { replace } from "../navigation";
import { href } from "../route";
import type { RunView } from "../types";
import { offsetIn, Pager } from "../ui/Pager";
import { Badge, Headings, Pending } from "../ui/parts";
import { BY_URGENCY, failedFirst, lookOf } from "./nodes";
import { type Place, useView } from "./useView";

const PAGE = 100;
const IN_PANEL = 5;
const CELL_CHARS = 200;

function itemsOf({ outline, report, timeline }: RunView) {
  const lanes = new Map(timeline.lanes.map((lane) => [lane.id, lane]));
  return failedFirst(outline.nodes, report).map((node) => ({
    id: node.id,
    value: report.items?.[node.id]?.slice(0, CELL_CHARS),
    look: lookOf(node, report, lanes.get(node.id)),
    ranSeconds: lanes.get(node.id)?.ranSeconds,
    report: report.nodes[node.id],
  }));
}

function Counts({ view }: { view: RunView }) {
  const { t } = useTranslation("runs");
  const byStatus = Map.groupBy(Object.values(view.report.nodes), (item) => item.status);
  const counts = BY_URGENCY.filter((status) => byStatus.has(status)).map(
    (status) => `${t(`graph:look.${status}`)} ${byStatus.get(status)!.length}`,
  );
  return <p className="muted">{[t("items", { count: view.outline.nodes.length }), ...counts].join(" · ")}</p>;
}

interface Props {
  view: RunView;
  route: Place;
  selected?: string;
  onSelect: (id: string) => void;
}

export function Items({ view, route, selected, onSelect }: Props) {
  const { t } = useTranslation("runs");
  const [items, offset] = [itemsOf(view), offsetIn(route.offset)];
  return (
    <div className="page">
      <Counts view={view} />
      <table className="rows items">
        <Headings names={["#", ...["item", "status", "triesMade", "ran", "result"].map((name) => t(name))]} />
        <tbody>
          {items.slice(offset, offset + PAGE).map(({ id, value, look, ranSeconds, report }) => (
            <tr key={id} data-id={id} aria-selected={id === selected} onClick={() => onSelect(id)}>
              <td className="muted">{id}</td>
              <td className="text">
                <button className="as-link">{value || '""'}</button>
              </td>
              <td>
                <Badge look={look} />
              </td>
              <td>{report?.tries ?? 0}</td>
              <td>{duration(ranSeconds)}</td>
              <td className="text">{asText(report?.result).slice(0, CELL_CHARS)}</td>
            </tr>
          ))}
        </tbody>
      </table>
      <Pager offset={offset} size={PAGE} total={items.length} onChange={(offset) => replace({ ...route, offset })} />
    </div>
  );
}

/** For the panel of the node that has them. */
export function FirstItems({ level }: { level: Place }) {
  const { t } = useTranslation("runs");
  const { data: view, error } = useView(level);
  if (!view) return <Pending error={error} />;
  return (
    <section aria-label={t("view.items")} className="first-items">
      <Counts view={view} />
      {itemsOf(view)
        .slice(0, IN_PANEL)
        .map(({ id, value, look }) => (
          <p key={id}>
            <a href={href({ ...level, node: id })}>{value || '""'}</a> <Badge look={look} />
          </p>
        ))}
    </section>
  );
}
