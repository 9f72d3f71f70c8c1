import { stringify } from "lossless-json";

export const NONE = "–";

type Time = string | null | undefined;

export function duration(seconds: number | null | undefined): string {
  if (seconds == null) return NONE;
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 59.95) return `${seconds.toFixed(1)} s`;
  const whole = Math.round(seconds);
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor((whole % 3600) / 60)} min`;
}

export function between(start: Time, end: Time): number | undefined {
  return start && end ? Math.max(0, Date.parse(end) - Date.parse(start)) / 1000 : undefined;
}

/** In the browser's time zone. Swedish dates read as 2030-01-31 09:00:00. */
export const time = (iso: Time) => (iso ? new Date(iso).toLocaleString("sv-SE") : NONE);

export const asText = (value: unknown) =>
  value == null ? "" : typeof value === "string" ? value : (stringify(value, null, 2) ?? "");

export const plural = (count: number, noun: string) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
