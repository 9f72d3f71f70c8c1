/** A node's attempts and waits, in words. */
import type { TFunction } from "i18next";
import { useTranslation } from "react-i18next";

import { duration } from "../format";
import type { NodeReport, OutlineNode, Span } from "../types";

/** How the attempt that a bar stands for has ended. A wait has no status. */
export const statusOf = (span: Span, report?: NodeReport) =>
  span.kind === "running" ? (report?.attempts?.[span.attempt - 1] ?? report)?.status : undefined;

export function nameOf(span: Span, node: OutlineNode, report: NodeReport | undefined, t: TFunction): string {
  const status = statusOf(span, report);
  if (status) return `${t("try", { number: span.attempt })} · ${t(`graph:look.${status}`)}`;
  return span.kind === "pool" ? t("namedPool", { name: node.pool }) : t(`span.${span.kind}`);
}

export function SpanList({ node, report, spans }: { node: OutlineNode; report: NodeReport; spans: Span[] }) {
  const { t } = useTranslation("runs");
  // A child or a list of items may stop and go hundreds of times within one attempt.
  const rows = [...Map.groupBy(spans, ({ attempt, kind }) => `${attempt} ${kind}`)];
  return (
    <section aria-label={t("spans")}>
      <h3>{t("spans")}</h3>
      {rows.map(([key, alike]) => {
        const span = alike[0]!;
        const failure = span.kind === "running" && report.attempts?.[span.attempt - 1]?.failure;
        return (
          <div key={key} className="span" data-look={statusOf(span, report)}>
            <i className={span.kind} />
            <span>{nameOf(span, node, report, t)}</span>
            <span>{duration(alike.reduce((sum, { start, end }) => sum + end - start, 0))}</span>
            {failure && failure !== report.result && <small title={failure}>{failure}</small>}
          </div>
        );
      })}
    </section>
  );
}
