import { stringify } from "lossless-json";

import { i18next } from "./i18n";

export const NONE = "–";

type Time = string | null | undefined;

export function duration(seconds: number | null | undefined): string {
  if (seconds == null) return NONE;
  if (seconds < 0.9995) return i18next.t("duration.ms", { ms: Math.round(seconds * 1000) });
  if (seconds < 59.95) return i18next.t("duration.s", { s: seconds.toFixed(1) });
  const whole = Math.round(seconds);
  if (whole < 3600) return i18next.t("duration.min", { min: Math.floor(whole / 60), s: whole % 60 });
  return i18next.t("duration.h", { h: Math.floor(whole / 3600), min: Math.floor((whole % 3600) / 60) });
}

export function between(start: Time, end: Time): number | undefined {
  return start && end ? Math.max(0, Date.parse(end) - Date.parse(start)) / 1000 : undefined;
}

let clock = clockIn();

/** Swedish dates read as 2030-01-31 09:00:00. */
function clockIn(timeZone?: string) {
  return new Intl.DateTimeFormat("sv-SE", { dateStyle: "short", timeStyle: "medium", timeZone });
}

/** Without one, or with one that the browser does not know, times are in the browser's own. */
export function setTimeZone(timeZone?: string) {
  try {
    clock = clockIn(timeZone);
  } catch {
    clock = clockIn();
  }
}

export const time = (iso: Time) => (iso ? clock.format(new Date(iso)) : NONE);

/** The moment at which the clock shows this day and time; null for a blank or half-typed day. */
export function moment(day: string, timeOfDay: string): string | null {
  const shown = Date.parse(`${day}T${timeOfDay}Z`);
  if (!/^[1-9]\d{3}-/.test(day) || Number.isNaN(shown)) return null;
  const offset = (at: number) => Date.parse(`${clock.format(at).replace(" ", "T")}Z`) - Math.floor(at / 1000) * 1000;
  // Twice, since the offset may change between the first guess and the answer.
  return new Date(shown - offset(shown - offset(shown))).toJSON();
}

export const asText = (value: unknown) =>
  value == null ? "" : typeof value === "string" ? value : (stringify(value, null, 2) ?? "");
