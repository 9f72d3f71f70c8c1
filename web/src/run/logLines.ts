import { time } from "../format";

interface Structured {
  event: string;
  timestamp?: string | null;
  level?: string;
  error_detail?: {
    exc_type: string;
    exc_value: string;
    frames?: { filename: string; lineno: number; name: string }[];
  }[];
}

export type LogEntry = string | Structured;

const SOURCES = "::group::Log message source details";
// The calls that lead to every job say nothing about this one.
const PLUMBING = /\/(airflow\/sdk|powerdag_airflow)\//;
// A frame of a traceback that was logged as text: its place, and the lines of code under it.
const TEXT_FRAME = /^( +(?:\| )? *)File "([^"\n]*)", line \d+.*\n(?:\1 .*\n)*/gm;

const withoutPlumbing = (text: string) =>
  text.replace(TEXT_FRAME, (frame, _, file: string) => (PLUMBING.test(file) ? "" : frame));

/** Where Airflow found the log matters only if it found none. */
function withoutSources(entries: LogEntry[]): LogEntry[] {
  const events = entries.map((entry) => (typeof entry === "string" ? entry : entry.event));
  const rest = events[0] === SOURCES ? entries.slice(events.indexOf("::endgroup::") + 1) : [];
  return rest.length ? rest : entries;
}

/** Of a log that nodes share, the entries of the node at `path`, and of the nodes inside it. */
export function entriesOf(path: string, entries: LogEntry[]): LogEntry[] {
  const own = `[node ${path}] `;
  return entries.flatMap((entry) => {
    if (typeof entry === "string") return entry.includes(own) || entry.includes(`[node ${path}.`) ? entry : [];
    if (entry.event.startsWith(own)) return { ...entry, event: entry.event.slice(own.length) };
    return entry.event.startsWith(`[node ${path}.`) ? entry : [];
  });
}

/** Airflow's log entries as plain lines, without the markers with which its own page folds them. */
export function logLines(entries: LogEntry[]): string[] {
  return withoutSources(entries).flatMap((entry) => {
    if (typeof entry === "string") return withoutPlumbing(entry);
    if (/^::(end)?group::/.test(entry.event)) return [];
    const level = entry.level === "info" ? undefined : entry.level?.toUpperCase();
    const line = [entry.timestamp && time(entry.timestamp).slice(11), level, withoutPlumbing(entry.event)]
      .filter(Boolean)
      .join(" ");
    const errors = (entry.error_detail ?? []).flatMap((error) => [
      ...(error.frames ?? [])
        .filter((frame) => !PLUMBING.test(frame.filename))
        .map((frame) => `  ${frame.filename}:${frame.lineno} in ${frame.name}`),
      `${error.exc_type}: ${error.exc_value}`,
    ]);
    return [line, ...errors];
  });
}
