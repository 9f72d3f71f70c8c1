/** A task's log, from Airflow's own route, so that its permissions and log storage apply. */
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState } from "react";

import { airflowTaskUrl, call } from "../api";
import type { Status } from "../types";
import { Failure } from "../ui/parts";
import { entriesOf, type LogEntry, logLines } from "./logLines";

const SHOWN_LINES = 2000;

export function Log({
  dagId,
  runId,
  taskId,
  mapIndex = -1,
  status,
  path,
}: {
  dagId: string;
  runId: string;
  taskId: string;
  mapIndex?: number;
  status: Status;
  /** The node's place in its task, if that ran other nodes too. */
  path?: string;
}) {
  const [chosen, choose] = useState<number>();
  const [whole, showWhole] = useState(false);
  const url = airflowTaskUrl(dagId, runId, taskId);
  const { data, error } = useQuery({
    queryKey: [url, mapIndex, chosen, status],
    async queryFn() {
      const { try_number: tries } = await call<{ try_number: number }>(mapIndex < 0 ? url : `${url}/${mapIndex}`);
      const log = tries
        ? await call<{ content: LogEntry[] }>(`${url}/logs/${chosen ?? tries}?full_content=true&map_index=${mapIndex}`)
        : null;
      return { tries, entries: log?.content ?? [] };
    },
    refetchInterval: status === "RUNNING" && 2000,
    placeholderData: keepPreviousData,
  });
  if (!data) return error ? <Failure error={error} /> : <p className="muted">Loading…</p>;
  const lines = logLines(path && !whole ? entriesOf(path, data.entries) : data.entries);
  const instance = mapIndex < 0 ? [] : ["mapped", mapIndex];
  const page = ["dags", dagId, "runs", runId, "tasks", taskId, ...instance].map(encodeURIComponent).join("/");
  return (
    <section aria-label="Log">
      <div className="row">
        {data.tries > 1 && (
          <select
            aria-label="Try"
            value={chosen ?? data.tries}
            onChange={(event) => choose(Number(event.target.value))}
          >
            {Array.from({ length: data.tries }, (_, index) => (
              <option key={index} value={index + 1}>
                Try {index + 1}
              </option>
            ))}
          </select>
        )}
        {path && (
          <label className="row">
            <input type="checkbox" checked={whole} onChange={(event) => showWhole(event.target.checked)} />
            Whole task
          </label>
        )}
        {lines.length > SHOWN_LINES && <span className="muted">The last {SHOWN_LINES} lines</span>}
        <span className="gap" />
        <span className="muted">Task {taskId}</span>
        {self === top && <a href={`../${page}`}>Open in Airflow</a>}
      </div>
      <pre className="log">{lines.slice(-SHOWN_LINES).join("\n") || "There is no log."}</pre>
    </section>
  );
}
