import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useTranslation } from "react-i18next";

import { dagUrl, get } from "../api";
import { between, duration, moment, NONE, time } from "../format";
import { replace } from "../navigation";
import { type HistoryRoute, href, oneOf, query } from "../route";
import { isLive, type RunSummary, type Status } from "../types";
import { Badge, Headings, Pending } from "../ui/parts";
import { Bars, Durations } from "./plots";

const STATUSES: Status[] = ["SUCCEED", "FAILED", "STOPPED", "RUNNING", "WAITING"];
const LIMITS = ["100", "300", "1000"] as const;
const COLUMNS = ["run", "status", "expectedStart", "actualStart", "elapsed", "worked"];

interface Figures {
  runs: RunSummary[];
  counts: Partial<Record<Status, number>>;
  successRate: number | null;
  meanSeconds: number | null;
  p95Seconds: number | null;
  bottlenecks: { id: string; name: string; runs: number; meanSeconds: number }[];
}

/** Sooner while a run is under way, and later for many runs, which take the server longer to read. */
const refreshMs = (runs: RunSummary[] = []) =>
  (runs.some((run) => isLive(run.status)) ? 2000 : 8000) + runs.length * 30;

export function History({ route }: { route: HistoryRoute }) {
  const { t } = useTranslation("runs");
  const { dagId, from = "", to = "" } = route;
  const filter = { status: oneOf(["", ...STATUSES], route.status), from, to, limit: oneOf(LIMITS, route.limit) };
  const bind = (key: keyof typeof filter) => ({
    value: filter[key],
    onChange: (event: { target: { value: string } }) => replace({ ...route, [key]: event.target.value }),
  });
  const { status, limit } = filter;
  const [since, until] = [moment(from, "00:00"), moment(to, "23:59:59.999")];
  const { data, error } = useQuery({
    ...get<Figures>(`${dagUrl(dagId)}/history${query({ status, since, until, limit })}`),
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => refreshMs(state.data?.runs),
  });
  return (
    <>
      <div className="bar">
        <select aria-label={t("status")} {...bind("status")}>
          <option value="">{t("history.anyStatus")}</option>
          {STATUSES.map((each) => (
            <option key={each} value={each}>
              {t(`graph:look.${each}`)}
            </option>
          ))}
        </select>
        <select aria-label={t("history.howMany")} {...bind("limit")}>
          {LIMITS.map((most) => (
            <option key={most} value={most}>
              {t("history.latest", { most })}
            </option>
          ))}
        </select>
        <label className="check">
          {t("history.from")} <input type="date" {...bind("from")} />
        </label>
        <label className="check">
          {t("history.to")} <input type="date" {...bind("to")} />
        </label>
      </div>
      {!data ? (
        <Pending error={error} />
      ) : data.runs.length ? (
        <Found dagId={dagId} figures={data} />
      ) : (
        <p className="empty">{t("history.empty")}</p>
      )}
    </>
  );
}

function Found({ dagId, figures }: { dagId: string; figures: Figures }) {
  const { t } = useTranslation("runs");
  const { runs, counts, successRate, meanSeconds, p95Seconds, bottlenecks } = figures;
  const headlines = {
    [t("history.runs")]: runs.length,
    [t("history.successRate")]: successRate === null ? NONE : `${Math.floor(successRate * 1000 + 1e-6) / 10}%`,
    [t("history.meanWorked")]: duration(meanSeconds),
    [t("history.p95Worked")]: duration(p95Seconds),
  };
  const link = (runId: string) => href({ page: "run", dagId, runId });
  return (
    <main className="page history">
      <div className="figures">
        {Object.entries(headlines).map(([name, value]) => (
          <section key={name} aria-label={name}>
            <h3>{name}</h3>
            <strong>{value}</strong>
          </section>
        ))}
      </div>
      <Durations runs={runs} marks={{ mean: meanSeconds, p95: p95Seconds }} link={link} />
      <div className="pair">
        <Bars
          title={t("history.byStatus")}
          bars={STATUSES.map((look) => ({ key: look, look, name: t(`graph:look.${look}`), value: counts[look] ?? 0 }))}
        />
        <Bars
          title={t("history.bottlenecks")}
          bars={bottlenecks.map(({ id, name, runs, meanSeconds }) => ({
            key: id,
            name: name || id,
            value: runs,
            words: t("history.bottleneck", { count: runs, mean: duration(meanSeconds) }),
          }))}
        />
      </div>
      <table className="rows runs">
        <Headings names={COLUMNS.map((name) => t(name))} />
        <tbody>
          {runs.map((run) => (
            <tr key={run.runId}>
              <td className="text">
                <a href={link(run.runId)}>{run.runId}</a>
              </td>
              <td>
                <Badge look={run.status} />
              </td>
              <td>{time(run.expectedStart)}</td>
              <td>{time(run.start)}</td>
              <td>{duration(between(run.start, run.end))}</td>
              <td>{duration(run.workedSeconds)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </main>
  );
}
