import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Check, Layers } from "lucide-react";
import { useTranslation } from "react-i18next";

import { call, runUrl } from "../api";
import { duration, time } from "../format";
import { replace } from "../navigation";
import { go, oneOf } from "../route";
import { isLive, type Lane, type NodeReport, type OutlineNode, type RunView } from "../types";
import { Badge, ContextSection, Facts, Pending, Tabs, TextSection } from "../ui/parts";
import { Action } from "./Action";
import { Approval } from "./Approval";
import { FirstItems } from "./Items";
import { Log } from "./Log";
import { lookOf, pathTo, taskOf } from "./nodes";
import { SpanList } from "./spans";
import { levelAt, type Place } from "./useView";

const TABS = ["details", "context", "log"] as const;

interface Props {
  node: OutlineNode;
  view: RunView;
  route: Place;
  mayOperate: boolean;
}

export function NodePanel({ node, view, route, mayOperate }: Props) {
  const { t } = useTranslation("runs");
  const tab = oneOf(TABS, route.tab);
  const report = view.report.nodes[node.id] ?? { status: "WAITING" };
  const lane = view.timeline.lanes.find(({ id }) => id === node.id);
  const look = lookOf(node, view.report, lane);
  const path = pathTo(route.path, node.id);
  const url = `${runUrl(route.dagId, route.runId)}/nodes/${path}`;
  const task = taskOf(node, view);
  // A decision has to give an answer, so it can only be retried.
  const markable = mayOperate && look === "FAILED" && node.type !== "DECISION" && !isLive(view.topStatus);
  return (
    <>
      <h2>{node.name}</h2>
      <div className="row">
        <Badge look={look} />
        <span className="gap" />
        {report.child && (
          <button onClick={() => go(levelAt(route, path))}>
            <Layers size={14} /> {t(node.forEach ? "openItems" : "openChild")}
          </button>
        )}
        {markable && (
          <Action icon={Check} label={t("mark")} url={`${url}/mark-success`}>
            {t("markMeans")}
          </Action>
        )}
      </div>
      {lane?.now === "person" && <Approval task={task} mayAnswer={view.mayAnswer} />}
      <Tabs names={TABS} current={tab} label={(name) => t(name)} onChange={(tab) => replace({ ...route, tab })} />
      {tab === "details" && node.forEach && report.child && <FirstItems level={levelAt(route, path)} />}
      {tab === "details" && <Details node={node} report={report} lane={lane} view={view} />}
      {tab === "context" && <Context url={url} report={report} />}
      {tab === "log" && (
        <Log
          task={task}
          status={report.status}
          path={view.outline.execution === "fused" ? pathTo(...view.logs.above, node.id) : undefined}
        />
      )}
    </>
  );
}

function Details({ node, report, lane, view }: { node: OutlineNode; report: NodeReport; lane?: Lane; view: RunView }) {
  const { t } = useTranslation("runs");
  const item = view.report.items?.[node.id];
  return (
    <>
      {report.message && <p className="note">{report.message}</p>}
      {item !== undefined && <TextSection title={t("item")} value={item} />}
      <TextSection title={t("result")} value={report.result} />
      {lane && <SpanList node={node} report={report} spans={lane.spans} />}
      {node.type !== "NESTED_WORKFLOW" && (
        <TextSection title={t(node.type === "DECISION" ? "script" : "parameters")} value={node.params} />
      )}
      <Facts
        facts={{
          [t("node")]: `${node.id} · ${t(`graph:kind.${node.type}`)}`,
          [t("childDag")]: node.childDagId,
          [t("triesMade")]: report.tries ?? 0,
          [t("started")]: time(report.attempts?.[0]?.start ?? report.start),
          [t("end")]: time(report.end),
          [t("waited")]: duration(lane?.waitedSeconds),
          [t("ran")]: duration(lane?.ranSeconds),
          [t("slack")]: duration(view.slack[node.id]),
        }}
      />
      {node.processor && <TextSection title={t("processor")} value={node.processor} />}
    </>
  );
}

function Context({ url, report }: { url: string; report: NodeReport }) {
  const { t } = useTranslation("runs");
  const { data, error } = useQuery({
    queryKey: [url, report.status, report.tries],
    queryFn: () => call<{ contextSeen: Record<string, string> | null }>(url),
    placeholderData: keepPreviousData,
  });
  return (
    <>
      {data ? <ContextSection title={t("contextSeen")} values={data.contextSeen} /> : <Pending error={error} />}
      <ContextSection title={t("appended")} values={report.appended} />
    </>
  );
}
