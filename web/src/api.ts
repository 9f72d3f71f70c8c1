/** Calls to our routes and to Airflow's. docs/rest-api.md describes ours. */
import type { QueryFunctionContext } from "@tanstack/react-query";
import { isSafeNumber, LosslessNumber, parse } from "lossless-json";

import { i18next } from "./i18n";
import type { Task } from "./types";

export const LOGGED_OUT = 401;
const REFRESH_PATIENCE_MS = 20_000;

export class ApiError extends Error {
  constructor(
    message: string,
    /** 0 if there was no answer. */
    readonly status: number,
  ) {
    super(message);
  }
}

/** A result may hold a 64-bit id, which must be shown digit for digit. */
function parseReply(text: string): unknown {
  if (!/[:[,] ?-?\d{16}/.test(text)) return JSON.parse(text);
  return parse(text, null, (digits) =>
    /\D/.test(digits.slice(1)) || isSafeNumber(digits) ? Number(digits) : new LosslessNumber(digits),
  );
}

export async function call<Reply>(url: string, method = "GET", body?: BodyInit, signal?: AbortSignal): Promise<Reply> {
  const headers = { Accept: "application/json", "Content-Type": "application/json", "X-Powerdag": "1" };
  const unanswered = () => Promise.reject(new ApiError(i18next.t("noAnswer"), 0));
  const response = await fetch(url, { method, body, headers, signal }).catch(unanswered);
  const text = await response.text().catch(unanswered);
  const isJson = text !== "" && response.headers.get("Content-Type")?.includes("json");
  const reply = isJson ? parseReply(text) : undefined;
  if (response.ok) return reply as Reply;
  const { status } = response;
  const detail = (reply as { detail?: unknown } | undefined)?.detail;
  // After a logout, Airflow refuses the token with a 403.
  if (status === LOGGED_OUT || detail === "Invalid JWT token") throw new ApiError(i18next.t("loggedOut"), LOGGED_OUT);
  throw new ApiError(typeof detail === "string" ? detail : i18next.t("answered", { status }), status);
}

const part = encodeURIComponent;

export const dagUrl = (dagId: string) => `api/dags/${part(dagId)}`;
export const runUrl = (dagId: string, runId: string) => `${dagUrl(dagId)}/runs/${part(runId)}`;
export const airflowDagUrl = (dagId: string) => `../api/v2/dags/${part(dagId)}`;
export const airflowTaskUrl = ({ dagId, runId, taskId }: Task) =>
  `${airflowDagUrl(dagId)}/dagRuns/${part(runId)}/taskInstances/${part(taskId)}`;

/** Options for `useQuery`. A refresh that hangs has to fail, or old data would pass for new. */
export const get = <Reply>(url: string) => ({
  queryKey: [url],
  queryFn({ client }: QueryFunctionContext) {
    const patience = client.getQueryData([url]) ? AbortSignal.timeout(REFRESH_PATIENCE_MS) : undefined;
    return call<Reply>(url, "GET", undefined, patience);
  },
});
