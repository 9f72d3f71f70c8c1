/** What each address means. It is the fragment, so the server has one page to serve wherever it is mounted. */

/** A value that is left out has its default. */
type Options<Name extends string> = { [name in Name]?: string };

export type ListRoute = { page: "list" } & Options<"search" | "offset">;
export type EditorRoute = { page: "editor"; dagId?: string } & Options<"file">;
export type WorkersRoute = { page: "workers" } & Options<"connection">;
export type RunRoute = { page: "run"; dagId: string; runId?: string } & Options<
  "path" | "view" | "offset" | "node" | "tab"
>;
/** `run` is the one that the reader came from. */
export type HistoryRoute = { page: "history"; dagId: string } & Options<"status" | "from" | "to" | "limit" | "run">;
export type DagRoute = RunRoute | HistoryRoute;
export type Route = ListRoute | EditorRoute | WorkersRoute | DagRoute;

export function query(values: Record<string, string | number | null | undefined>): string {
  const given = Object.entries(values).filter(([, value]) => (value ?? "") !== "");
  return given.length ? `?${new URLSearchParams(given.map(([key, value]) => [key, String(value)]))}` : "";
}

function stepsTo(route: Route): string[] {
  switch (route.page) {
    case "list":
      return [];
    case "editor":
    case "workers":
      return [route.page];
    case "history":
      return ["dags", route.dagId, "history"];
    case "run":
      return ["dags", route.dagId, ...(route.runId ? ["runs", route.runId] : [])];
  }
}

/** An address is typed by anyone, so a value that is not among the choices means the first. */
export const oneOf = <Choice extends string>(choices: readonly [Choice, ...Choice[]], value?: string) =>
  choices.find((choice) => choice === value) ?? choices[0];

export function href(route: Route): string {
  const dag = route.page === "editor" ? route.dagId : null;
  const options = query({ ...route, page: null, dagId: null, runId: null, dag });
  return `#/${stepsTo(route).map(encodeURIComponent).join("/")}${options}`;
}

export function parseRoute(hash: string): Route {
  const [path = "", search] = hash.split("?");
  const { dag, ...options } = Object.fromEntries(new URLSearchParams(search));
  try {
    const [, first, dagId, part, runId] = path.split("/").map(decodeURIComponent);
    if (first === "editor") return { ...options, page: "editor", dagId: dag };
    if (first === "workers") return { ...options, page: "workers" };
    if (first !== "dags" || !dagId) return { ...options, page: "list" };
    return part === "history" ? { ...options, page: "history", dagId } : { ...options, page: "run", dagId, runId };
  } catch {
    return { page: "list" };
  }
}

/** As a link does. */
export function go(route: Route) {
  location.hash = href(route);
}
