/** A task's log, from Airflow's own route, so that its permissions and log storage apply. */
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { useTranslation } from "react-i18next";

import { airflowTaskUrl } from "../api";
import type { Status, Task } from "../types";
import { Pending } from "../ui/parts";
import { entriesOf, logLines } from "./logLines";
import { logPages, triesOf } from "./readLog";

const SHOWN_LINES = 2000;
const SHOWN_TRIES = 20;

interface Props {
  task: Task;
  status: Status;
  /** The node's place in its task, if that ran other nodes too. */
  path?: string;
}

const upTo = (last: number) => Array.from({ length: last }, (_, index) => index + 1);

export function Log({ task, status, path }: Props) {
  const { t } = useTranslation("runs");
  const [chosen, choose] = useState<number>();
  const [whole, showWhole] = useState(false);
  const { data, error } = useQuery({
    queryKey: [airflowTaskUrl(task), task.mapIndex, chosen, Boolean(path), status],
    async queryFn() {
      const tries = await triesOf(task);
      // A node that shares its task may have run in any try of it.
      const wanted = chosen ? [chosen] : upTo(tries).slice(path ? -SHOWN_TRIES : -1);
      return { tries, pages: (await Promise.all(wanted.map((each) => logPages(task, each)))).flat() };
    },
    // A log's last lines come after its node has ended, and remote storage gets it later still.
    refetchInterval: ({ state }) => (status === "RUNNING" || state.dataUpdateCount < 4) && 2000,
    placeholderData: keepPreviousData,
  });
  if (!data) return <Pending error={error} />;
  const lines = data.pages.flatMap((entries) => logLines(path && !whole ? entriesOf(path, entries) : entries));
  const instance = task.mapIndex < 0 ? [] : ["mapped", task.mapIndex];
  const page = ["dags", task.dagId, "runs", task.runId, "tasks", task.taskId, ...instance].map(encodeURIComponent);
  return (
    <section aria-label={t("log")} className="log">
      <div className="row">
        {!path && data.tries > 1 && (
          <select
            aria-label={t("logs.try")}
            value={chosen ?? data.tries}
            onChange={(event) => choose(Number(event.target.value))}
          >
            {upTo(data.tries).map((number) => (
              <option key={number} value={number}>
                {t("try", { number })}
              </option>
            ))}
          </select>
        )}
        {path && (
          <label className="check">
            <input type="checkbox" checked={whole} onChange={(event) => showWhole(event.target.checked)} />
            {t("logs.whole")}
          </label>
        )}
        {lines.length > SHOWN_LINES && <span className="muted">{t("logs.cut", { most: SHOWN_LINES })}</span>}
        <span className="gap" />
        <span className="muted">{t("logs.task", { id: task.taskId })}</span>
        {self === top && <a href={`../${page.join("/")}`}>{t("logs.inAirflow")}</a>}
      </div>
      <div className="from-end">
        <pre>{lines.slice(-SHOWN_LINES).join("\n") || t("logs.empty")}</pre>
      </div>
    </section>
  );
}
