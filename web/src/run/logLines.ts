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

/** Airflow's log entries as plain lines, without the markers with which its own page folds them. */
export function logLines(entries: LogEntry[]): string[] {
  return entries.flatMap((entry) => {
    if (typeof entry === "string") return entry;
    if (/^::(end)?group::/.test(entry.event)) return [];
    const level = entry.level === "info" ? undefined : entry.level?.toUpperCase();
    const line = [entry.timestamp && time(entry.timestamp).slice(11), level, entry.event].filter(Boolean).join(" ");
    const errors = (entry.error_detail ?? []).flatMap((error) => [
      ...(error.frames ?? []).map((frame) => `  ${frame.filename}:${frame.lineno} in ${frame.name}`),
      `${error.exc_type}: ${error.exc_value}`,
    ]);
    return [line, ...errors];
  });
}
