import { useQuery } from "@tanstack/react-query";
import { Info, RotateCcw, Square, X } from "lucide-react";
import { Fragment, useState } from "react";

import { get, runUrl } from "../api";
import { between, duration, time } from "../format";
import { go, href, query } from "../route";
import { type Dag, isLive, type RunView } from "../types";
import { Badge, ContextSection, Facts, Failure, Pending, Tabs, TextSection, Tool } from "../ui/parts";
import { Action } from "./Action";
import { NodePanel } from "./NodePanel";
import { RunGraph } from "./RunGraph";
import { Timeline } from "./Timeline";

const VIEWS = ["Graph", "Timeline"] as const;
const THE_RUN = "run";

export function RunPage({ dag, runId, path }: { dag: Dag; runId: string; path: string }) {
  const { dagId } = dag.outline;
  const url = runUrl(dagId, runId);
  const { data: view, error } = useQuery({
    ...get<RunView>(`${url}/view${query({ path })}`),
    refetchInterval: ({ state }) => (isLive(state.data?.topStatus) || isLive(state.data?.report.status) ? 1000 : 8000),
  });
  const [shown, show] = useState<(typeof VIEWS)[number]>("Graph");
  // In one of Airflow's tabs there is little room, so the graph gets it all at first.
  const [selected, select] = useState(innerWidth > 1000 ? THE_RUN : undefined);
  if (!view) return <Pending error={error} />;

  const { outline, report, topStatus } = view;
  const ids = path ? path.split(".") : [];
  const level = (...steps: string[]) => ({ page: "run", dagId, runId, path: steps.join(".") }) as const;
  const openChild = (id: string) => report.nodes[id]?.child && go(level(...ids, id));
  const node = outline.nodes.find((each) => each.id === selected);
  const onSelect = (id?: string) => select((now) => id ?? (now && THE_RUN));
  return (
    <>
      <div className="bar" aria-label="Run">
        <nav className="trail" aria-label="Nesting">
          {[runId, ...view.trail].map((name, depth) => (
            <Fragment key={depth}>
              {depth < ids.length ? <a href={href(level(...ids.slice(0, depth)))}>{name}</a> : <span>{name}</span>}
            </Fragment>
          ))}
        </nav>
        <span role="status">
          <Badge look={report.status} />
        </span>
        <span className="gap" />
        {dag.mayOperate && isLive(topStatus) && (
          <Action icon={Square} label="Stop" url={`${url}/stop`}>
            Running nodes are stopped, also in parent and child runs.
          </Action>
        )}
        {dag.mayOperate && (topStatus === "FAILED" || topStatus === "STOPPED") && (
          <Action icon={RotateCcw} label="Retry in place" url={`${url}/retry`}>
            The nodes that failed the run or were stopped run again. The context and all finished work are kept.
          </Action>
        )}
        <Tabs names={VIEWS} current={shown} onChange={show} />
        <Tool icon={Info} label="About this run" onClick={() => select(THE_RUN)} />
      </div>
      <Failure error={error} />
      <main className="split">
        {shown === "Graph" ? (
          <RunGraph outline={outline} report={report} selected={selected} onSelect={onSelect} onOpen={openChild} />
        ) : (
          <Timeline view={view} selected={selected} onSelect={onSelect} />
        )}
        {selected && (
          <aside>
            <Tool icon={X} label="Close panel" className="tool close" onClick={() => select(undefined)} />
            {node ? (
              <NodePanel
                key={node.id}
                node={node}
                view={view}
                url={`${url}/nodes/${[...ids, node.id].join(".")}`}
                mayOperate={dag.mayOperate}
                onOpen={() => openChild(node.id)}
              />
            ) : (
              <RunPanel view={view} onSelect={select} />
            )}
          </aside>
        )}
      </main>
    </>
  );
}

function RunPanel({ view: { outline, report }, onSelect }: { view: RunView; onSelect: (id: string) => void }) {
  const failed = outline.nodes.find((node) => node.id === report.failedNode);
  return (
    <>
      <h2>{outline.name || outline.dagId}</h2>
      {outline.description && <p className="muted">{outline.description}</p>}
      <Facts
        facts={{
          "Failed at": failed && (
            <button className="as-link" onClick={() => onSelect(failed.id)}>
              {failed.name}
            </button>
          ),
          "Expected start": time(report.expectedStart),
          "Actual start": time(report.start),
          End: time(report.end),
          Took: duration(between(report.start, report.end)),
        }}
      />
      <TextSection title="Init params" value={report.initParams} />
      <ContextSection title="Context" values={report.context} />
      <TextSection title="Result" value={report.result} />
    </>
  );
}
