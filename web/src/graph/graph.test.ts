import { expect, test } from "vitest";

import type { Kind, Status } from "../types";
import { layOut } from "./layout";
import { linkLook, nodeLook } from "./looks";
import { detourOf, sizeOf } from "./model";
import { openingView, READABLE_ZOOM } from "./opening";

const JOB = { type: "JOB", enable: true, skipWhenFailed: false } as const;
const DECISION = { ...JOB, type: "DECISION" } as const;

test.each([
  [JOB, "WAITING", "RUNNING", "WAITING"],
  [JOB, "WAITING", "FAILED", "UNSTARTED"],
  [{ ...JOB, enable: false }, "SUCCEED", "SUCCEED", "DISABLED"],
  [{ ...JOB, enable: false }, "CANCELED", "SUCCEED", "CANCELED"],
  [{ ...JOB, skipWhenFailed: true }, "FAILED", "SUCCEED", "TOLERATED"],
  [{ ...DECISION, skipWhenFailed: true }, "FAILED", "FAILED", "FAILED"],
])("%o that is %s in a run that is %s looks %s", (node, status, run, look) => {
  expect(nodeLook(node, { status: status as Status }, run as Status)).toBe(look);
});

test("a decision marks the edge that it chose, and a disabled one takes both", () => {
  const looks = (result: string) =>
    [" TRUE", "false"].map((property) =>
      linkLook({ from: "1", to: "2", property }, DECISION, { status: "SUCCEED", result }),
    );
  expect(looks("true")).toEqual(["chosen", "dropped"]);
  expect(looks("false")).toEqual(["dropped", "chosen"]);
  expect(looks("disable node")).toEqual(["passed", "passed"]);
});

test.each([1, 2, 3, 4, 5])("random graph %i has every edge going down and no node on another", (seed) => {
  const below = (bound: number) => (seed = (seed * 16807) % 2147483647) % bound;
  const nodes = Array.from({ length: 40 }, (_, id) => ({
    id: String(id),
    kind: (below(4) ? "JOB" : "DECISION") as Kind,
  }));
  const links = nodes.slice(1).flatMap(({ id }) => [0, 1].map(() => ({ from: String(below(Number(id))), to: id })));
  const { centres } = layOut({ nodes, links });
  for (const { from, to } of links) expect(centres[from]!.y).toBeLessThan(centres[to]!.y);
  for (const one of nodes) {
    for (const other of nodes.filter(({ id }) => id !== one.id && centres[id]!.y === centres[one.id]!.y)) {
      const needed = (sizeOf(one.kind).width + sizeOf(other.kind).width) / 2;
      expect(Math.abs(centres[one.id]!.x - centres[other.id]!.x)).toBeGreaterThanOrEqual(needed);
    }
  }
});

test("a draft with a cycle, a loop and a loose edge is still laid out", () => {
  const links = ["12", "21", "11", "19"].map(([from, to]) => ({ from: from!, to: to! }));
  const { centres } = layOut({ nodes: ["1", "2"].map((id) => ({ id, kind: "JOB" })), links });
  expect(Object.keys(centres)).toEqual(["1", "2"]);
});

test("only an edge that leads up makes a detour, around every card between its ends", () => {
  const centres = { 1: { x: 0, y: 0 }, 2: { x: 300, y: 100 }, 3: { x: 0, y: 200 }, 4: { x: 900, y: 300 } };
  const detours = ["13", "31"].map(([from, to]) => detourOf({ from: from!, to: to! }, { centres, bends: {} }));
  expect(detours).toEqual([undefined, 424]);
});

function opened(length: number, focus?: string) {
  const cards = Array.from({ length }, (_, id) => ({ id: String(id), kind: "JOB" as const, name: "" }));
  const layout = layOut({ nodes: cards, links: cards.slice(1).map(({ id }, above) => ({ from: `${above}`, to: id })) });
  const { y, zoom } = openingView(cards, layout, { width: 900, height: 600 }, layout.centres[focus ?? ""]);
  const heights = cards.map(({ id }) => layout.centres[id]!.y * zoom + y);
  return { zoom, seen: cards.filter((_, index) => heights[index]! > 0 && heights[index]! < 600).map(({ id }) => +id) };
}

test("a short chain opens whole, and a long one readably, on the node that is named", () => {
  expect(opened(4, "3")).toEqual({ zoom: 1, seen: [0, 1, 2, 3] });
  expect(opened(40, "25")).toEqual({ zoom: READABLE_ZOOM, seen: [21, 22, 23, 24, 25, 26, 27, 28, 29] });
  expect(opened(40, "39").seen).toEqual([31, 32, 33, 34, 35, 36, 37, 38, 39]);
  expect(opened(40).seen[0]).toBe(0);
});
