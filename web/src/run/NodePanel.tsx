import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Check, Layers } from "lucide-react";
import { useState } from "react";

import { call } from "../api";
import { between, duration, time } from "../format";
import { KINDS } from "../graph/CardNode";
import { nodeLook } from "../graph/looks";
import { isLive, type NodeReport, type OutlineNode, type RunView } from "../types";
import { Badge, ContextSection, Facts, Failure, Tabs, TextSection } from "../ui/parts";
import { Action } from "./Action";
import { Log } from "./Log";

const PARTS = ["Details", "Context", "Log"] as const;

interface Props {
  node: OutlineNode;
  view: RunView;
  url: string;
  mayOperate: boolean;
  onOpen: () => void;
}

export function NodePanel({ node, view, url, mayOperate, onOpen }: Props) {
  const [part, show] = useState<(typeof PARTS)[number]>("Details");
  const report = view.report.nodes[node.id] ?? { status: "WAITING" };
  const look = nodeLook(node, report, view.report.status);
  // A decision has to give an answer, so it can only be retried.
  const markable = mayOperate && look === "FAILED" && node.type !== "DECISION" && !isLive(view.topStatus);
  return (
    <>
      <h2>{node.name}</h2>
      <div className="row">
        <Badge look={look} />
        <span className="gap" />
        {report.child && (
          <button onClick={onOpen}>
            <Layers size={14} /> {node.forEach ? "Open items" : "Open child"}
          </button>
        )}
        {markable && (
          <Action icon={Check} label="Mark as success" url={`${url}/mark-success`}>
            The node counts as a success without running again. Retry the run to go on past it.
          </Action>
        )}
      </div>
      <Tabs names={PARTS} current={part} onChange={show} />
      {part === "Details" && <Details node={node} report={report} slack={view.slack[node.id]} />}
      {part === "Context" && <Context url={url} report={report} />}
      {part === "Log" && (
        <Log
          dagId={view.logs.dagId}
          runId={view.logs.runId}
          taskId={view.logs.taskId ?? node.taskId}
          mapIndex={view.logs.mapped ? Number(node.id) : view.logs.mapIndex}
          status={report.status}
          path={view.outline.execution === "fused" ? [...view.logs.above, node.id].join(".") : undefined}
        />
      )}
    </>
  );
}

function Details({ node, report, slack }: { node: OutlineNode; report: NodeReport; slack?: number }) {
  return (
    <>
      {report.message && <p className="note">{report.message}</p>}
      <TextSection title="Result" value={report.result} />
      {node.type !== "NESTED_WORKFLOW" && (
        <TextSection title={node.type === "DECISION" ? "Script" : "Parameters"} value={node.params} />
      )}
      <Facts
        facts={{
          Node: `${node.id}, ${KINDS[node.type].label.toLowerCase()}`,
          "Child DAG": node.childDagId,
          Tries: report.tries ?? 0,
          Start: time(report.start),
          End: time(report.end),
          Waited: duration(between(report.ready, report.start)),
          Ran: duration(between(report.start, report.end)),
          Slack: duration(slack),
        }}
      />
      {node.processor && <TextSection title="Processor" value={node.processor} />}
    </>
  );
}

function Context({ url, report }: { url: string; report: NodeReport }) {
  const { data, error } = useQuery({
    queryKey: [url, report.status, report.start],
    queryFn: () => call<{ contextSeen: Record<string, string> | null }>(url),
    placeholderData: keepPreviousData,
  });
  return (
    <>
      <Failure error={error} />
      {data && <ContextSection title="Context that it saw" values={data.contextSeen} />}
      <ContextSection title="What it added" values={report.appended} />
    </>
  );
}
