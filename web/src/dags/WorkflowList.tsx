import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Pencil, Server } from "lucide-react";
import { useTranslation } from "react-i18next";

import { get } from "../api";
import { duration, NONE, time } from "../format";
import { replace } from "../navigation";
import { href, type ListRoute, query } from "../route";
import type { RunSummary } from "../types";
import { offsetIn, Pager } from "../ui/Pager";
import { Badge, Headings, Pending } from "../ui/parts";

const PAGE = 25;
const COLUMNS = ["workflow", "dag", "schedule", "latestRun", "started", "worked"];

interface Row {
  dagId: string;
  name: string;
  paused: boolean;
  schedule: string | null;
  latestRun: RunSummary | null;
}

interface Listing {
  dags: Row[];
  total: number;
  mayEdit: boolean;
  maySeeWorkers: boolean;
}

export function WorkflowList({ route }: { route: ListRoute }) {
  const { t } = useTranslation("runs");
  const [search, offset] = [route.search ?? "", offsetIn(route.offset)];
  const { data, error } = useQuery({
    ...get<Listing>(`api/dags${query({ search, offset, limit: PAGE })}`),
    placeholderData: keepPreviousData,
    refetchInterval: 10_000,
  });
  return (
    <>
      <header className="bar">
        <h1>{t("common:workflows")}</h1>
        <input
          type="search"
          placeholder={t("list.search")}
          aria-label={t("list.search")}
          value={search}
          onChange={(event) => replace({ page: "list", search: event.target.value })}
        />
        <span className="gap" />
        {data?.maySeeWorkers && (
          <a className="button" href={href({ page: "workers" })}>
            <Server size={14} /> {t("workers.title")}
          </a>
        )}
        {data?.mayEdit && (
          <a className="button primary" href={href({ page: "editor" })}>
            <Pencil size={14} /> {t("list.editor")}
          </a>
        )}
      </header>
      {!data ? (
        <Pending error={error} />
      ) : (
        <main className="page">
          <table className="rows workflows">
            <Headings names={COLUMNS.map((name) => t(`list.${name}`))} />
            <tbody>
              {data.dags.map((row) => (
                <WorkflowRow key={row.dagId} {...row} />
              ))}
            </tbody>
          </table>
          {!data.total && <p className="empty">{t(search ? "list.noMatch" : "list.empty")}</p>}
          <Pager offset={offset} size={PAGE} total={data.total} onChange={(offset) => replace({ ...route, offset })} />
        </main>
      )}
    </>
  );
}

function WorkflowRow({ dagId, name, paused, schedule, latestRun: run }: Row) {
  const { t } = useTranslation("runs");
  return (
    <tr>
      <td className="text">
        <a href={href({ page: "run", dagId })}>{name}</a> {paused && <span className="badge">{t("paused")}</span>}
      </td>
      <td className="text muted">{dagId}</td>
      <td className="text">{schedule && schedule !== "None" ? schedule : NONE}</td>
      <td>{run ? <Badge look={run.status} /> : NONE}</td>
      <td>{time(run?.start)}</td>
      <td>{duration(run?.workedSeconds)}</td>
    </tr>
  );
}
