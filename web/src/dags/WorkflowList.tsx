import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { ChevronLeft, ChevronRight, Pencil } from "lucide-react";
import { useState } from "react";

import { get } from "../api";
import { between, duration, NONE, time } from "../format";
import { href, query } from "../route";
import type { RunSummary } from "../types";
import { Badge, Pending, Tool } from "../ui/parts";

const PAGE = 25;

interface Row {
  dagId: string;
  name: string;
  paused: boolean;
  schedule: string | null;
  latestRun: RunSummary | null;
}

export function WorkflowList() {
  const [{ search, offset }, show] = useState({ search: "", offset: 0 });
  const { data, error } = useQuery({
    ...get<{ dags: Row[]; total: number; mayEdit: boolean }>(`api/dags${query({ search, offset, limit: PAGE })}`),
    placeholderData: keepPreviousData,
    refetchInterval: 10_000,
  });
  return (
    <>
      <header className="bar">
        <h1>Workflows</h1>
        <input
          type="search"
          placeholder="Search"
          aria-label="Search"
          value={search}
          onChange={(event) => show({ search: event.target.value, offset: 0 })}
        />
        <span className="gap" />
        {data?.mayEdit && (
          <a className="button primary" href={href({ page: "editor" })}>
            <Pencil size={14} /> Editor
          </a>
        )}
      </header>
      {!data ? (
        <Pending error={error} />
      ) : (
        <main className="page">
          <table className="rows">
            <thead>
              <tr>
                {["Workflow", "DAG", "Schedule", "Latest run", "Started", "Took"].map((name) => (
                  <th key={name}>{name}</th>
                ))}
              </tr>
            </thead>
            <tbody>
              {data.dags.map((row) => (
                <WorkflowRow key={row.dagId} {...row} />
              ))}
            </tbody>
          </table>
          {!data.total && <p className="empty">{search ? "No workflow matches." : "Airflow has no workflows yet."}</p>}
          {data.total > PAGE && (
            <nav className="pager">
              <Tool
                icon={ChevronLeft}
                label="Previous page"
                disabled={!offset}
                onClick={() => show({ search, offset: offset - PAGE })}
              />
              {offset + 1} to {offset + data.dags.length} of {data.total}
              <Tool
                icon={ChevronRight}
                label="Next page"
                disabled={offset + PAGE >= data.total}
                onClick={() => show({ search, offset: offset + PAGE })}
              />
            </nav>
          )}
        </main>
      )}
    </>
  );
}

function WorkflowRow({ dagId, name, paused, schedule, latestRun: run }: Row) {
  return (
    <tr>
      <td>
        <a href={href({ page: "run", dagId })}>{name}</a> {paused && <span className="badge">Paused</span>}
      </td>
      <td className="muted">{dagId}</td>
      <td>{schedule && schedule !== "None" ? schedule : NONE}</td>
      <td>{run ? <Badge look={run.status} /> : NONE}</td>
      <td>{time(run?.start)}</td>
      <td>{duration(between(run?.start, run?.end))}</td>
    </tr>
  );
}
