import { afterEach, expect, test, vi } from "vitest";

import { call } from "./api";
import { asText, duration } from "./format";
import { href, parseRoute, type Route } from "./route";

afterEach(() => vi.unstubAllGlobals());

test.each<Route>([
  { page: "list" },
  { page: "history", dagId: "日报" },
  { page: "run", dagId: "a.b", runId: "manual__2030-01-31T09:00:00+08:00", path: "4.7" },
  { page: "editor", file: "销售/a b&c?.json", dagId: "x" },
])("%o survives the address bar", (route) => expect(parseRoute(href(route))).toEqual(route));

test("a broken address shows the list", () => expect(parseRoute("#/dags/%E0%A4%A")).toEqual({ page: "list" }));

test("durations never round up to sixty", () => {
  expect([0.0124, 0.9999, 59.99, 3599.9, null].map(duration)).toEqual([
    "12 ms",
    "1.0 s",
    "1 min 0 s",
    "1 h 0 min",
    "–",
  ]);
});

test("a result keeps the digits of a 64-bit number", async () => {
  const headers = { "Content-Type": "application/json" };
  vi.stubGlobal(
    "fetch",
    async () => new Response('{"result":9223372036854775807,"slack":0.30000000000000004}', { headers }),
  );
  const reply = await call<{ result: unknown; slack: number }>("any");
  expect([asText(reply.result), reply.slack]).toEqual(["9223372036854775807", 0.30000000000000004]);
});
