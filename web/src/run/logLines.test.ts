import { expect, test } from "vitest";

import { entriesOf, logLines } from "./logLines";

const sources = (event: string) => [
  { event: "::group::Log message source details" },
  { event },
  { event: "::endgroup::" },
];

test("a failure shows the job's own frames, and no markers", () => {
  const frames = ["/lib/airflow/sdk/runner.py", "/lib/powerdag_airflow/node.py", "/dags/jobs.py"].map((filename) => ({
    filename,
    lineno: 3,
    name: "run",
  }));
  const failure = {
    event: "Failed",
    level: "error",
    error_detail: [{ exc_type: "KeyError", exc_value: "day", frames }],
  };
  expect(logLines([...sources("/logs/1.log"), { event: "::group::Pre Execute" }, "plain", failure])).toEqual([
    "plain",
    "ERROR Failed",
    "  /dags/jobs.py:3 in run",
    "KeyError: day",
  ]);
});

test("a missing log says where Airflow looked", () => {
  expect(logLines(sources("Could not read served logs"))).toEqual(["Could not read served logs"]);
});

test("a node of a fused run has its own lines and those of its child", () => {
  const entries = ["[node 1] a", "[node 12] b", "[node 1.2] c", "d", "[node 2.1] e"].map((event) => ({ event }));
  expect(logLines(entriesOf("1", entries))).toEqual(["a", "[node 1.2] c"]);
});

test("a traceback that was logged as text loses our frames too", () => {
  const ours = '  File "/lib/powerdag_airflow/calling.py", line 7, in call\n    return job(ctx)\n           ^^^^^^^^\n';
  const theirs = '  File "/dags/任务.py", line 3, in run\n    raise KeyError("day")\n';
  const trace = (frames: string) => `Traceback (most recent call last):\n${frames}KeyError: 'day'`;
  expect(logLines([{ event: trace(ours + ours + theirs + ours) }])).toEqual([trace(theirs)]);
});
