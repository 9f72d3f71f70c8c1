import { airflowTaskUrl, call } from "../api";
import { query } from "../route";
import type { Task } from "../types";
import type { LogEntry } from "./logLines";

const MOST_PAGES = 100;
const FULL_PAGE = 100;

export async function triesOf(task: Task): Promise<number> {
  const url = airflowTaskUrl(task) + (task.mapIndex < 0 ? "" : `/${task.mapIndex}`);
  return (await call<{ try_number: number }>(url)).try_number;
}

/** Some remote storage answers in pages. A log that may still grow always offers another, so a short one is the last. */
export async function logPages(task: Task, tryNumber: number): Promise<LogEntry[][]> {
  const pages: LogEntry[][] = [];
  let token: string | null = null;
  do {
    const options = query({ full_content: "true", map_index: task.mapIndex, token });
    const page: { content: LogEntry[]; continuation_token: string | null } = await call(
      `${airflowTaskUrl(task)}/logs/${tryNumber}${options}`,
    );
    pages.push(page.content);
    token = page.content.length >= FULL_PAGE ? page.continuation_token : null;
  } while (token && pages.length < MOST_PAGES);
  return pages;
}
