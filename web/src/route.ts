/** The page is in the address's fragment, so the server has one page to serve wherever it is mounted. */
import { useSyncExternalStore } from "react";

export type DagRoute =
  { page: "run"; dagId: string; runId?: string; path?: string } | { page: "history"; dagId: string };
export type Route = { page: "list" } | { page: "editor"; file?: string; dagId?: string } | DagRoute;

export function query(values: Record<string, string | number | null | undefined>): string {
  const given = Object.entries(values).filter(([, value]) => (value ?? "") !== "");
  return given.length ? `?${new URLSearchParams(given.map(([key, value]) => [key, String(value)]))}` : "";
}

export function href(route: Route): string {
  if (route.page === "list") return "#/";
  if (route.page === "editor") return `#/editor${query({ file: route.file, dag: route.dagId })}`;
  const dag = `#/dags/${encodeURIComponent(route.dagId)}`;
  if (route.page === "history") return `${dag}/history`;
  return route.runId ? `${dag}/runs/${encodeURIComponent(route.runId)}${query({ path: route.path })}` : dag;
}

export function parseRoute(hash: string): Route {
  const [path = "", search] = hash.split("?");
  const values = new URLSearchParams(search);
  const value = (key: string) => values.get(key) ?? undefined;
  try {
    const [, first, dagId, part, runId] = path.split("/").map(decodeURIComponent);
    if (first === "editor") return { page: "editor", file: value("file"), dagId: value("dag") };
    if (first !== "dags" || !dagId) return { page: "list" };
    return part === "history" ? { page: "history", dagId } : { page: "run", dagId, runId, path: value("path") };
  } catch {
    return { page: "list" };
  }
}

export function go(route: Route) {
  location.hash = href(route);
}

function subscribe(changed: () => void) {
  addEventListener("hashchange", changed);
  return () => removeEventListener("hashchange", changed);
}

export const useRoute = () => parseRoute(useSyncExternalStore(subscribe, () => location.hash));
