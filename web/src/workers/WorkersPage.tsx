import { useQuery } from "@tanstack/react-query";
import { useTranslation } from "react-i18next";

import { get } from "../api";
import { NONE, time } from "../format";
import { go, href, query, type WorkersRoute } from "../route";
import { Headings, Pending } from "../ui/parts";

const DEFAULT_CONNECTION = "powerdag_gateway";
const COLUMNS = ["app", "address", "tag", "version", "jobs", "cpu", "memory", "disk", "heartbeat"];

/** Memory and disk are in GB. */
interface Worker {
  appName: string;
  workerAddress: string;
  tag: string;
  version: string;
  overload: boolean;
  lastHeartbeat: string;
  jobs: number;
  cpuProcessors: number;
  cpuLoad: number;
  jvmUsedMemory: number;
  jvmMaxMemory: number;
  diskUsed: number;
  diskTotal: number;
}

export function WorkersPage({ route: { connection = DEFAULT_CONNECTION } }: { route: WorkersRoute }) {
  const { t } = useTranslation("runs");
  const { data, error } = useQuery({
    ...get<{ workers: Worker[] }>(`api/workers${query({ connection })}`),
    refetchInterval: 5000,
  });
  return (
    <>
      <header className="bar">
        <a href={href({ page: "list" })}>{t("common:workflows")}</a>
        <span className="muted">/</span>
        <h1>{t("workers.title")}</h1>
        <span className="gap" />
        <form
          key={connection}
          className="row"
          action={(form) => go({ page: "workers", connection: String(form.get("connection")).trim() })}
        >
          <label className="check">
            {t("workers.connection")} <input name="connection" defaultValue={connection} />
          </label>
          <button>{t("workers.show")}</button>
        </form>
      </header>
      {!data ? (
        <Pending error={error} />
      ) : (
        <main className="page">
          <table className="rows">
            <Headings names={COLUMNS.map((name) => t(`workers.${name}`))} />
            <tbody>
              {data.workers.map((worker) => (
                <WorkerRow key={`${worker.appName} ${worker.workerAddress}`} {...worker} />
              ))}
            </tbody>
          </table>
          {!data.workers.length && <p className="empty">{t("workers.empty")}</p>}
        </main>
      )}
    </>
  );
}

function WorkerRow(worker: Worker) {
  const { t } = useTranslation("runs");
  return (
    <tr>
      <td>
        {worker.appName} {worker.overload && <span className="badge warning">{t("workers.overloaded")}</span>}
      </td>
      <td>{worker.workerAddress}</td>
      <td>{worker.tag || NONE}</td>
      <td>{worker.version || NONE}</td>
      <td>{worker.jobs}</td>
      <Use used={worker.cpuLoad} of={worker.cpuProcessors} />
      <Use used={worker.jvmUsedMemory} of={worker.jvmMaxMemory} unit="GB" />
      <Use used={worker.diskUsed} of={worker.diskTotal} unit="GB" />
      <td>{time(worker.lastHeartbeat)}</td>
    </tr>
  );
}

/** A JVM on Windows gives a load of -1, for none. */
function Use({ used, of, unit }: { used: number; of: number; unit?: string }) {
  const short = (value: number) => Number(value.toFixed(value < 1 ? 2 : 1));
  if (used < 0 || of <= 0) return <td>{NONE}</td>;
  return (
    <td>
      {short(used)} / {short(of)} {unit}
      <meter value={used / of} high={0.9} optimum={0} />
    </td>
  );
}
