import { useTranslation } from "react-i18next";

import { duration, time } from "../format";
import type { Look } from "../graph/looks";
import type { RunSummary } from "../types";

const share = (value: number, of: number) => `${(100 * value) / of}%`;

interface DurationsProps {
  runs: RunSummary[];
  marks: Record<string, number | null>;
  link: (runId: string) => string;
}

/** A column for each run, oldest first. */
export function Durations({ runs, marks, link }: DurationsProps) {
  const { t } = useTranslation("runs");
  const columns = runs.map((run) => ({ ...run, seconds: run.workedSeconds })).reverse();
  const top = Math.max(0.001, ...columns.map((run) => run.seconds ?? 0));
  return (
    <section className="plot" aria-label={t("history.eachRun")}>
      <h3>{t("history.eachRun")}</h3>
      <small className="muted">{t("history.rule")}</small>
      <div className="columns">
        {columns.map(({ runId, status, start, seconds }) => (
          <a
            key={runId}
            href={link(runId)}
            data-look={status}
            title={`${time(start)}: ${t(`graph:look.${status}`)}, ${duration(seconds)}`}
            style={{ height: share(seconds ?? 0, top) }}
          />
        ))}
        {Object.entries(marks).map(
          ([name, seconds]) =>
            seconds !== null && (
              <div key={name} className={`mark ${name}`} style={{ bottom: share(seconds, top) }}>
                <span>
                  {t(`history.${name}`)} {duration(seconds)}
                </span>
              </div>
            ),
        )}
      </div>
      <div className="axis muted">
        <span>{time(columns[0]?.start)}</span>
        <span>{time(columns.findLast((run) => run.start)?.start)}</span>
      </div>
    </section>
  );
}

interface Bar {
  key: string;
  name: string;
  value: number;
  look?: Look;
  words?: string;
}

export function Bars({ title, bars }: { title: string; bars: Bar[] }) {
  const top = Math.max(1, ...bars.map((bar) => bar.value));
  return (
    <section className="plot" aria-label={title}>
      <h3>{title}</h3>
      {bars.map(({ key, name, value, look, words }) => (
        <div key={key} className="measure" data-look={look}>
          <span title={name}>{name}</span>
          <span>
            <i style={{ width: share(value, top) }} />
          </span>
          <span>{words ?? value}</span>
        </div>
      ))}
    </section>
  );
}
