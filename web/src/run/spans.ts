import { isLive, type Report } from "../types";

/** Seconds from the start of the run. */
export interface Span {
  id: string;
  ready: number;
  start: number;
  end: number;
}

/** When each node waited and ran, in the order in which they became ready. What is under way lasts until `now`. */
export function spansOf(report: Report, now: number): Span[] {
  const at = (iso: string | null | undefined, otherwise: number) => (iso ? Date.parse(iso) : otherwise);
  const spans = Object.entries(report.nodes).flatMap(([id, node]) => {
    if (!node.start && !(node.ready && node.status === "WAITING" && isLive(report.status))) return [];
    const start = at(node.start, now);
    const end = at(node.end, node.status === "RUNNING" ? now : start);
    // Machines' clocks differ a little.
    return { id, ready: Math.min(at(node.ready, start), start), start, end: Math.max(start, end) };
  });
  const zero = spans.reduce((least, span) => Math.min(least, span.ready), at(report.start, Infinity));
  const seconds = (time: number) => (time - zero) / 1000;
  return spans
    .map(({ id, ready, start, end }) => ({ id, ready: seconds(ready), start: seconds(start), end: seconds(end) }))
    .sort((one, other) => one.ready - other.ready || one.start - other.start);
}
