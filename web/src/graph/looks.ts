/** How each state of a node or edge is drawn. Each has words and a shape of its own, so none relies on colour. */
import { Ban, Check, CircleDashed, Clock, LoaderCircle, Play, PowerOff, SkipForward, Square, X } from "lucide-react";

import { isLive, type NodeReport, type OutlineEdge, type OutlineNode, type Status } from "../types";

export const LOOKS = {
  WAITING: { icon: Clock },
  RUNNING: { icon: LoaderCircle },
  SUCCEED: { icon: Check },
  FAILED: { icon: X },
  STOPPED: { icon: Square },
  CANCELED: { icon: Ban },
  DISABLED: { icon: PowerOff },
  TOLERATED: { icon: SkipForward },
  UNSTARTED: { icon: CircleDashed },
  REACHED: { icon: Play },
};

export type Look = keyof typeof LOOKS;
export type LinkLook = "plain" | "passed" | "chosen" | "dropped";

type Settings = Pick<OutlineNode, "type" | "enable" | "skipWhenFailed">;

export function nodeLook(node: Settings, report: NodeReport | undefined, run: Status): Look {
  const status = report?.status ?? "WAITING";
  if (status === "CANCELED") return status;
  if (!node.enable) return "DISABLED";
  if (status === "FAILED" && node.skipWhenFailed && node.type !== "DECISION") return "TOLERATED";
  return status === "WAITING" && !isLive(run) ? "UNSTARTED" : status;
}

/** The answer that an edge of a decision stands for. */
export const sideOf = (edge: Pick<OutlineEdge, "property">) => (edge.property ?? "").trim().toLowerCase();

export function linkLook(edge: OutlineEdge, source: Settings, report: NodeReport | undefined): LinkLook {
  if (report?.status === "CANCELED") return "dropped";
  if (report?.status !== "SUCCEED") return nodeLook(source, report, "RUNNING") === "TOLERATED" ? "passed" : "plain";
  // A disabled decision gives no answer, and takes both sides.
  if (source.type !== "DECISION" || (report.result !== "true" && report.result !== "false")) return "passed";
  return report.result === sideOf(edge) ? "chosen" : "dropped";
}
