import { useQuery } from "@tanstack/react-query";
import { Pencil } from "lucide-react";

import { type ApiError, dagUrl, get } from "../api";
import { History } from "../history/History";
import { type DagRoute, href } from "../route";
import { RunGraph } from "../run/RunGraph";
import { RunPage } from "../run/RunPage";
import type { Dag, RunSummary } from "../types";
import { Pending } from "../ui/parts";
import { RunNow } from "./RunNow";

export function DagPage({ route }: { route: DagRoute }) {
  const { dagId } = route;
  const { data: dag, error } = useQuery<Dag, ApiError>({
    ...get<Dag>(dagUrl(dagId)),
    refetchInterval: (query) => (query.state.data ? 15_000 : 2000),
  });
  return (
    <>
      <header className="bar">
        <a href={href({ page: "list" })}>Workflows</a>
        <span className="muted">/</span>
        <h1 title={dag?.outline.description}>{dag?.outline.name || dagId}</h1>
        {dag?.paused && <span className="badge">Paused</span>}
        <nav className="tabs">
          <a href={href({ page: "run", dagId })} aria-current={route.page === "run"}>
            Run
          </a>
          <a href={href({ page: "history", dagId })} aria-current={route.page === "history"}>
            History
          </a>
        </nav>
        <span className="gap" />
        {dag?.mayEdit && dag.outline.file && (
          <a className="button" href={href({ page: "editor", file: dag.outline.file, dagId })}>
            <Pencil size={14} /> Edit
          </a>
        )}
        {dag?.mayStart && <RunNow dag={dag} />}
      </header>
      {!dag ? (
        <Missing error={error} />
      ) : route.page === "history" ? (
        <History dagId={dagId} />
      ) : route.runId ? (
        <RunPage key={`${route.runId}/${route.path}`} dag={dag} runId={route.runId} path={route.path ?? ""} />
      ) : (
        <LatestRun dag={dag} />
      )}
    </>
  );
}

function Missing({ error }: { error: ApiError | null }) {
  if (error?.status !== 404) return <Pending error={error} />;
  return (
    <p className="empty">
      Airflow has no workflow with this DAG id. If its file is new, it will appear here once Airflow has read it.
    </p>
  );
}

function LatestRun({ dag }: { dag: Dag }) {
  const { data, error } = useQuery({
    ...get<{ runs: RunSummary[] }>(`${dagUrl(dag.outline.dagId)}/runs?limit=1`),
    refetchInterval: 5000,
    gcTime: 0,
  });
  if (!data) return <Pending error={error} />;
  const runId = data.runs[0]?.runId;
  if (runId) return <RunPage key={runId} dag={dag} runId={runId} path="" />;
  return (
    <>
      <div className="bar muted">It has not run yet.</div>
      <main className="split">
        <RunGraph outline={dag.outline} />
      </main>
    </>
  );
}
