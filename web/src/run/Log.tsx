/** A task's log, from Airflow's own route, so that its permissions and log storage apply. */
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState } from "react";

import { airflowTaskUrl, call } from "../api";
import type { Status } from "../types";
import { Failure } from "../ui/parts";
import { type LogEntry, logLines } from "./logLines";

const SHOWN_LINES = 2000;

export function Log({
  dagId,
  runId,
  taskId,
  status,
  shared,
}: {
  dagId: string;
  runId: string;
  taskId: string;
  status: Status;
  /** Whether the task ran other nodes too. */
  shared: boolean;
}) {
  const [chosen, choose] = useState<number>();
  const url = airflowTaskUrl(dagId, runId, taskId);
  const { data, error } = useQuery({
    queryKey: [url, chosen, status],
    async queryFn() {
      const { try_number: tries } = await call<{ try_number: number }>(url);
      const log = tries
        ? await call<{ content: LogEntry[] }>(`${url}/logs/${chosen ?? tries}?full_content=true`)
        : null;
      return { tries, lines: logLines(log?.content ?? []) };
    },
    refetchInterval: status === "RUNNING" && 2000,
    placeholderData: keepPreviousData,
  });
  if (!data) return error ? <Failure error={error} /> : <p className="muted">Loading…</p>;
  const page = ["dags", dagId, "runs", runId, "tasks", taskId].map(encodeURIComponent).join("/");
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
        {data.lines.length > SHOWN_LINES && <span className="muted">The last {SHOWN_LINES} lines</span>}
        <span className="gap" />
        <span className="muted">
          Task {taskId}
          {shared && ", which runs all of these nodes"}
        </span>
        {self === top && <a href={`../${page}`}>Open in Airflow</a>}
      </div>
      <pre className="log">{data.lines.slice(-SHOWN_LINES).join("\n") || "There is no log."}</pre>
    </section>
  );
}
