import { useQuery } from "@tanstack/react-query";
import { Pencil } from "lucide-react";
import { useEffect } from "react";
import { useTranslation } from "react-i18next";

import { type ApiError, dagUrl, get } from "../api";
import { History } from "../history/History";
import { replace } from "../navigation";
import { type DagRoute, href } from "../route";
import { RunGraph } from "../run/RunGraph";
import { RunPage } from "../run/RunPage";
import type { Dag, RunSummary } from "../types";
import { Pending } from "../ui/parts";
import { RunNow } from "./RunNow";

export function DagPage({ route }: { route: DagRoute }) {
  const { t } = useTranslation("runs");
  const { dagId } = route;
  const runId = route.page === "run" ? route.runId : route.run;
  const { data: dag, error } = useQuery<Dag, ApiError>({
    ...get<Dag>(dagUrl(dagId)),
    refetchInterval: (query) => (query.state.data ? 15_000 : 2000),
  });
  return (
    <>
      <header className="bar">
        <a href={href({ page: "list" })}>{t("common:workflows")}</a>
        <span className="muted">/</span>
        <h1 title={dag?.outline.description}>{dag?.outline.name || dagId}</h1>
        {dag?.paused && <span className="badge">{t("paused")}</span>}
        <nav className="tabs">
          <a href={href({ page: "run", dagId, runId })} aria-current={route.page === "run"}>
            {t("run")}
          </a>
          <a href={href({ page: "history", dagId, run: runId })} aria-current={route.page === "history"}>
            {t("history.title")}
          </a>
        </nav>
        {dag && route.page === "run" && runId && <NewerRun key={runId} dagId={dagId} runId={runId} />}
        <span className="gap" />
        {dag?.mayEdit && dag.outline.file && (
          <a className="button" href={href({ page: "editor", file: dag.outline.file, dagId })}>
            <Pencil size={14} /> {t("edit")}
          </a>
        )}
        {dag?.mayStart && <RunNow dag={dag} />}
      </header>
      {!dag ? (
        <Missing error={error} />
      ) : route.page === "history" ? (
        <History route={route} />
      ) : runId ? (
        <RunPage key={`${runId}/${route.path}`} dag={dag} route={{ ...route, runId }} />
      ) : (
        <LatestRun dag={dag} />
      )}
    </>
  );
}

function Missing({ error }: { error: ApiError | null }) {
  const { t } = useTranslation("runs");
  return error?.status === 404 ? <p className="empty">{t("noSuchDag")}</p> : <Pending error={error} />;
}

/** Only an answer that was asked for just now says which run is the latest. */
function useLatestRun(dagId: string) {
  const { data, error, isFetchedAfterMount } = useQuery({
    ...get<{ runs: RunSummary[] }>(`${dagUrl(dagId)}/runs?limit=1`),
    refetchInterval: 5000,
  });
  const runs = isFetchedAfterMount && !error ? data?.runs : undefined;
  return { known: runs !== undefined, latest: runs?.[0]?.runId, error };
}

function NewerRun({ dagId, runId }: { dagId: string; runId: string }) {
  const { t } = useTranslation("runs");
  const { latest } = useLatestRun(dagId);
  if (!latest || latest === runId) return null;
  return <a href={href({ page: "run", dagId, runId: latest })}>{t("latestRun")}</a>;
}

/** Puts the latest run in the address, so that the page stays on it when another starts. */
function LatestRun({ dag: { outline } }: { dag: Dag }) {
  const { t } = useTranslation("runs");
  const { dagId } = outline;
  const { known, latest, error } = useLatestRun(dagId);
  useEffect(() => void (latest && replace({ page: "run", dagId, runId: latest })), [dagId, latest]);
  if (!known || latest) return <Pending error={error} />;
  return (
    <>
      <div className="bar muted">{t("notRun")}</div>
      <main className="split">
        <RunGraph outline={outline} />
      </main>
    </>
  );
}
