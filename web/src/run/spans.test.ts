import { expect, test } from "vitest";

import { spansOf } from "./spans";

const at = (second: number) => new Date(second * 1000).toISOString();

test("what waits or runs lasts until now, and what never became ready has no span", () => {
  const nodes = {
    1: { status: "SUCCEED", ready: at(11), start: at(10.5), end: at(12) },
    2: { status: "WAITING", ready: at(14) },
    3: { status: "RUNNING", ready: at(12), start: at(13) },
    4: { status: "WAITING" },
  } as const;
  expect(spansOf({ runId: "", status: "RUNNING", start: at(10), context: {}, nodes }, 20_000)).toEqual([
    { id: "1", ready: 0.5, start: 0.5, end: 2 },
    { id: "3", ready: 2, start: 3, end: 10 },
    { id: "2", ready: 4, start: 10, end: 10 },
  ]);
});
