import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState } from "react";

import { dagUrl, get } from "../api";
import { between, duration, moment, NONE, plural, time } from "../format";
import { LOOKS } from "../graph/looks";
import { href, query } from "../route";
import type { RunSummary, Status } from "../types";
import { Badge, Failure, Pending } from "../ui/parts";
import { Bars, Durations } from "./plots";

const STATUSES: Status[] = ["SUCCEED", "FAILED", "STOPPED", "RUNNING", "WAITING"];
const LIMITS = [100, 300, 1000];

interface Figures {
  runs: RunSummary[];
  counts: Partial<Record<Status, number>>;
  successRate: number | null;
  meanSeconds: number | null;
  p95Seconds: number | null;
  bottlenecks: { id: string; name: string; runs: number; meanSeconds: number }[];
}

export function History({ dagId }: { dagId: string }) {
  const [filter, setFilter] = useState({ status: "", from: "", to: "", limit: "100" });
  const bind = (key: keyof typeof filter) => ({
    value: filter[key],
    onChange: (event: { target: { value: string } }) => setFilter({ ...filter, [key]: event.target.value }),
  });
  const { status, limit } = filter;
  const [since, until] = [moment(filter.from, "00:00"), moment(filter.to, "23:59:59.999")];
  const { data, error } = useQuery({
    ...get<Figures>(`${dagUrl(dagId)}/history${query({ status, since, until, limit })}`),
    placeholderData: keepPreviousData,
  });
  return (
    <>
      <div className="bar">
        <select aria-label="Status" {...bind("status")}>
          <option value="">Any status</option>
          {STATUSES.map((each) => (
            <option key={each} value={each}>
              {LOOKS[each].label}
            </option>
          ))}
        </select>
        <label className="check">
          From <input type="date" {...bind("from")} />
        </label>
        <label className="check">
          To <input type="date" {...bind("to")} />
        </label>
        <select aria-label="How many runs" {...bind("limit")}>
          {LIMITS.map((each) => (
            <option key={each} value={each}>
              Latest {each}
            </option>
          ))}
        </select>
      </div>
      {data && <Failure error={error} />}
      {!data ? (
        <Pending error={error} />
      ) : data.runs.length ? (
        <Found dagId={dagId} {...data} />
      ) : (
        <p className="empty">No run matches.</p>
      )}
    </>
  );
}

function Found({
  dagId,
  runs,
  counts,
  successRate,
  meanSeconds,
  p95Seconds,
  bottlenecks,
}: Figures & { dagId: string }) {
  const figures = {
    Runs: runs.length,
    "Success rate": successRate === null ? NONE : `${Math.floor(successRate * 1000 + 1e-6) / 10}%`,
    "Mean duration": duration(meanSeconds),
    "p95 duration": duration(p95Seconds),
  };
  const link = (runId: string) => href({ page: "run", dagId, runId });
  return (
    <main className="page history">
      <div className="figures">
        {Object.entries(figures).map(([name, value]) => (
          <section key={name} aria-label={name}>
            <h3>{name}</h3>
            <strong>{value}</strong>
          </section>
        ))}
      </div>
      <Durations runs={runs} marks={{ mean: meanSeconds, p95: p95Seconds }} link={link} />
      <div className="pair">
        <Bars
          title="Runs by status"
          bars={STATUSES.map((look) => ({ key: look, look, name: LOOKS[look].label, value: counts[look] ?? 0 }))}
        />
        <Bars
          title="Most often the bottleneck"
          bars={bottlenecks.map(({ id, name, runs, meanSeconds }) => ({
            key: id,
            name: name || `node ${id}`,
            value: runs,
            words: `${plural(runs, "run")}, ${duration(meanSeconds)}`,
          }))}
        />
      </div>
      <table className="rows">
        <thead>
          <tr>
            {["Run", "Status", "Expected start", "Actual start", "Took"].map((name) => (
              <th key={name}>{name}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {runs.map((run) => (
            <tr key={run.runId}>
              <td>
                <a href={link(run.runId)}>{run.runId}</a>
              </td>
              <td>
                <Badge look={run.status} />
              </td>
              <td>{time(run.expectedStart)}</td>
              <td>{time(run.start)}</td>
              <td>{duration(between(run.start, run.end))}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </main>
  );
}
