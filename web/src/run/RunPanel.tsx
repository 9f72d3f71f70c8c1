import { useTranslation } from "react-i18next";

import { duration, time } from "../format";
import type { RunView } from "../types";
import { ContextSection, Facts, TextSection } from "../ui/parts";

export function RunPanel({ view, onSelect }: { view: RunView; onSelect: (id: string) => void }) {
  const { t } = useTranslation("runs");
  const { outline, report, timeline } = view;
  const failed = outline.nodes.find((node) => node.id === report.failedNode);
  return (
    <>
      <h2>{outline.name || outline.dagId}</h2>
      {outline.description && <p className="muted">{outline.description}</p>}
      <Facts
        facts={{
          [t("failedAt")]: failed && (
            <button className="as-link" onClick={() => onSelect(failed.id)}>
              {failed.name}
            </button>
          ),
          [t("expectedStart")]: report.expectedStart && time(report.expectedStart),
          [t("actualStart")]: time(report.start),
          [t("end")]: time(report.end),
          [t("elapsed")]: duration(timeline.seconds),
          [t("worked")]: duration(timeline.workedSeconds),
          [t("idle")]: timeline.idleSeconds ? duration(timeline.idleSeconds) : null,
        }}
      />
      <TextSection title={t("initParams")} value={report.initParams} />
      <ContextSection title={t("context")} values={report.context} />
      <TextSection title={t("result")} value={report.result} />
    </>
  );
}
