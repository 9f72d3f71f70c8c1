/** Calls to our routes and to Airflow's. docs/rest-api.md describes ours. */
import { isSafeNumber, LosslessNumber, parse } from "lossless-json";

export class ApiError extends Error {
  constructor(
    message: string,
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

export async function call<Reply>(url: string, method = "GET", body?: BodyInit): Promise<Reply> {
  const headers = { Accept: "application/json", "Content-Type": "application/json", "X-Powerdag": "1" };
  const response = await fetch(url, { method, body, headers });
  const text = await response.text();
  const isJson = text !== "" && response.headers.get("Content-Type")?.includes("json");
  const reply = isJson ? parseReply(text) : undefined;
  if (response.ok) return reply as Reply;
  const detail = (reply as { detail?: unknown } | undefined)?.detail;
  const message = typeof detail === "string" ? detail : `Airflow answered ${response.status} ${response.statusText}`;
  throw new ApiError(
    response.status === 401 ? "You are logged out. Reload the page to log in." : message,
    response.status,
  );
}

const part = encodeURIComponent;

export const dagUrl = (dagId: string) => `api/dags/${part(dagId)}`;
export const runUrl = (dagId: string, runId: string) => `${dagUrl(dagId)}/runs/${part(runId)}`;
export const airflowDagUrl = (dagId: string) => `../api/v2/dags/${part(dagId)}`;
export const airflowTaskUrl = (dagId: string, runId: string, taskId: string) =>
  `${airflowDagUrl(dagId)}/dagRuns/${part(runId)}/taskInstances/${part(taskId)}`;

/** Options for `useQuery`. */
export const get = <Reply>(url: string) => ({ queryKey: [url], queryFn: () => call<Reply>(url) });
