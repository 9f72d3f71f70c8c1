import { Hand, Info, RotateCcw, Square, X } from "lucide-react";
import { Fragment, useState } from "react";
import { useTranslation } from "react-i18next";

import { runUrl } from "../api";
import { replace } from "../navigation";
import { go, href, oneOf } from "../route";
import { type Dag, isLive, type RunView } from "../types";
import { Badge, Pending, Tabs, Tool } from "../ui/parts";
import { Action } from "./Action";
import { Items } from "./Items";
import { NodePanel } from "./NodePanel";
import { pathTo } from "./nodes";
import { RunGraph } from "./RunGraph";
import { RunPanel } from "./RunPanel";
import { Timeline } from "./Timeline";
import { useDoubleClick } from "./useDoubleClick";
import { levelAt, type Place, useView } from "./useView";

/** What the address has as its `node` while the panel is about the run, or closed. */
const [THE_RUN, CLOSED] = ["run", "none"];

export function RunPage({ dag, route }: { dag: Dag; route: Place }) {
  const { t } = useTranslation("runs");
  const { data: view, error } = useView(route);
  // In one of Airflow's tabs there is little room, so the graph gets it all at first.
  const [atFirst] = useState(innerWidth > 1000 ? THE_RUN : CLOSED);
  const openChild = (id: string) => view?.report.nodes[id]?.child && go(levelAt(route, pathTo(route.path, id)));
  const onClickCapture = useDoubleClick(openChild);
  if (!view) return <Pending error={error} />;

  const { outline, report, topStatus } = view;
  const url = runUrl(route.dagId, route.runId);
  const views = [report.forEach ? "items" : "graph", "timeline"] as const;
  const shown = oneOf(views, route.view);
  const panel = route.node ?? (report.forEach ? CLOSED : atFirst);
  const node = outline.nodes.find((each) => each.id === panel);
  const select = (id?: string) => replace({ ...route, node: id ?? (panel === CLOSED ? CLOSED : atFirst) });
  const selection = { selected: node?.id, onSelect: select };
  return (
    <>
      <div className="bar" aria-label={t("run")}>
        <Trail route={route} names={view.trail} />
        <span role="status">
          <Badge look={report.status} />
        </span>
        <span className="gap" />
        {dag.mayOperate && isLive(topStatus) && (
          <Action icon={Square} label={t("stop")} url={`${url}/stop`}>
            {t("stopMeans")}
          </Action>
        )}
        {dag.mayOperate && (topStatus === "FAILED" || topStatus === "STOPPED") && (
          <Action icon={RotateCcw} label={t("retry")} url={`${url}/retry`}>
            {t("retryMeans")}
          </Action>
        )}
        <Tabs
          names={views}
          current={shown}
          label={(name) => t(`view.${name}`)}
          onChange={(view) => replace({ ...route, view })}
        />
        <Tool icon={Info} label={t("about")} onClick={() => select(THE_RUN)} />
      </div>
      <Asking route={route} asking={view.asking} />
      <main className="split run" onClickCapture={onClickCapture}>
        {shown === "graph" && <RunGraph outline={outline} report={report} lanes={view.timeline.lanes} {...selection} />}
        {shown === "items" && <Items view={view} route={route} {...selection} />}
        {shown === "timeline" && <Timeline view={view} {...selection} />}
        {panel !== CLOSED && (
          <aside>
            <Tool icon={X} label={t("closePanel")} className="tool close" onClick={() => select(CLOSED)} />
            {node ? (
              <NodePanel key={node.id} node={node} view={view} route={route} mayOperate={dag.mayOperate} />
            ) : (
              <RunPanel view={view} onSelect={select} />
            )}
          </aside>
        )}
      </main>
    </>
  );
}

function Trail({ route, names }: { route: Place; names: string[] }) {
  const { t } = useTranslation("runs");
  const above = (depth: number) => levelAt(route, pathTo(...route.path!.split(".").slice(0, depth)));
  return (
    <nav className="trail" aria-label={t("nesting")}>
      {[route.runId, ...names].map((name, depth) => (
        <Fragment key={depth}>
          {depth < names.length ? <a href={href(above(depth))}>{name}</a> : <span>{name}</span>}
        </Fragment>
      ))}
    </nav>
  );
}

function Asking({ route, asking }: { route: Place; asking: RunView["asking"] }) {
  const { t } = useTranslation("runs");
  if (!asking.length) return null;
  return (
    <div className="note warning row">
      <Hand size={14} /> {t("approval.waiting")}
      {asking.map(({ path, node, name }) => (
        <a key={pathTo(path, node)} href={href({ ...levelAt(route, path), node })}>
          {name}
        </a>
      ))}
    </div>
  );
}
