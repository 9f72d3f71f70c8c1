import { afterEach, expect, test, vi } from "vitest";

import { call } from "./api";
import { asText, duration, moment, setTimeZone, time } from "./format";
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

test.each([
  ["Asia/Shanghai", "2030-01-31", "2030-01-30T16:00:00.000Z", "2030-01-31T15:59:59.999Z"],
  ["Australia/Sydney", "2030-10-06", "2030-10-05T14:00:00.000Z", "2030-10-06T12:59:59.999Z"],
])("in %s, %s has its own start and end", (zone, day, start, end) => {
  setTimeZone(zone);
  expect([moment(day, "00:00"), moment(day, "23:59:59.999")]).toEqual([start, end]);
  expect(time(start)).toBe(`${day} 00:00:00`);
});

test.each(["", "0020-01-31", "20300-01-31"])("the half-typed day %j filters nothing", (day) =>
  expect(moment(day, "00:00")).toBeNull(),
);

test("a result keeps the digits of a 64-bit number", async () => {
  const headers = { "Content-Type": "application/json" };
  vi.stubGlobal(
    "fetch",
    async () => new Response('{"result":9223372036854775807,"slack":0.30000000000000004}', { headers }),
  );
  const reply = await call<{ result: unknown; slack: number }>("any");
  expect([asText(reply.result), reply.slack]).toEqual(["9223372036854775807", 0.30000000000000004]);
});
