import { describe, expect, test } from "vitest";

import { copied, pasted } from "./clipboard";
import { draw } from "./drawing";
import { addNode, connect, dropFreedJobs, findNode, giveJob, remove, replaceNode } from "./edits";
import { type Pointer, toCompactText } from "./json";
import { withPlaces } from "./placing";
import { fileOf, type WorkflowFile } from "./workflowFile";

const GRAPH = '{"nodes":[{"nodeId":9223372036854775807,"jobId":"7","mine":1.50},{"nodeId":"2","jobId":7}],"edges":[]}';
const FORMS: [string, string, Pointer][] = [
  ["a bare graph", GRAPH, []],
  ["a workflow", `{"x-owner":"王","PEWorkflowDAG":${GRAPH},"extra":null}`, []],
  ["a graph held as text", `{"peDAG":${JSON.stringify(GRAPH)}}`, []],
  [
    "a reply with a bundle",
    `{"success":true,"data":{"workflows":[{"id":1},{"dag":${GRAPH}}]}}`,
    ["data", "workflows", 1],
  ],
];

const text = (file: WorkflowFile) => toCompactText(file.document);
const blank = () => fileOf('{"peWorkflowDAG":null}', []);

describe.each(FORMS)("%s", (_, original, pointer) => {
  test("changes only where it is edited", () => {
    const file = fileOf(original, pointer);
    const changed = replaceNode(file, "2", { ...findNode(file, "2"), enable: false });
    const quote = original.includes("\\") ? '\\"' : '"';
    expect(text(changed)).toBe(original.replace(":7}]", `:7,${quote}enable${quote}:false}]`));
    expect(text(file)).toBe(original);
  });

  test("keeps every digit of an id in a new edge", () => {
    const connected = connect(fileOf(original, pointer), "9223372036854775807", "2");
    expect(toCompactText(connected.edges)).toBe('[{"from":9223372036854775807,"to":"2"}]');
    expect(text(remove(connected, ["edge-0"]))).toBe(original);
  });
});

test("a decision's edges are true and then false, and no edge is made twice", () => {
  let file = addNode(addNode(addNode(blank(), "DECISION"), "JOB"), "JOB");
  for (const [from, to] of ["12", "12", "13", "23"]) file = connect(file, from!, to!);
  expect(draw(file).links.map((link) => [link.from, link.to, link.label])).toEqual([
    ["1", "2", "true"],
    ["1", "3", "false"],
    ["2", "3", undefined],
  ]);
  expect(draw(remove(file, ["2"])).links.map((link) => link.to)).toEqual(["3"]);
});

test("workflows that are drawn at the same time share no job id", () => {
  const ids = Array.from({ length: 500 }, () => addNode(blank(), "JOB").jobs[0]!.id);
  expect(new Set(ids).size).toBe(500);
  expect(ids.every((id) => Number.isSafeInteger(Number(id)))).toBe(true);
});

const job = (id: number, more = "") => `{"id":${id},"processorInfo":"a:b"${more}}`;
const nodes = (...jobs: number[]) => `"nodes":[${jobs.map((id, index) => `{"nodeId":${index + 1},"jobId":${id}}`)}]`;

describe.each<[string, string, Pointer]>([
  ["a bundle", `{"workflows":[{"id":1,${nodes(7, 8, 8, 9, 6)}},{"id":2,${nodes(9)}}],"jobs":[JOBS]}`, ["workflows", 0]],
  ["a list", `[JOBS,{"id":1,${nodes(7, 8, 8, 9, 6)}},{"id":2,${nodes(9)}}]`, [5]],
])("in %s", (_, form, pointer) => {
  const file = fileOf(form.replace("JOBS", [5, 6, 7, 8, 9].map((id) => job(id)).join()), pointer);
  const jobsAfter = (changed: WorkflowFile) => {
    const tidy = dropFreedJobs(file, changed, (id) => id === "6");
    expect([tidy.position, tidy.nodes]).toEqual([0, changed.nodes]);
    return tidy.jobs.map(({ id }) => id).join("");
  };

  test("a job goes with its last node, unless another workflow or file runs it", () => {
    expect(jobsAfter(remove(file, ["2", "4", "5"]))).toBe("56789");
    expect(jobsAfter(remove(file, ["1", "2", "3"]))).toBe("569");
  });

  test("a node's own copy of a job leaves the others as they are", () => {
    const changed = giveJob(file, "2", { id: 8, processorInfo: "c:d", powerjob: {} });
    expect(changed.usersOf("8")).toEqual([findNode(file, "3")]);
    expect(changed.jobs[0]!.job).toEqual({ id: findNode(changed, "2")!.jobId, processorInfo: "c:d" });
  });
});

test("pasted nodes get new ids, the edges between them, and jobs of their own unless a server knows those", () => {
  const edges = '"edges":[{"from":1,"to":2},{"from":2,"to":3,"x":1.50}]';
  const file = fileOf(`{${nodes(7, 7, 8)},${edges},"jobs":[${job(7)},${job(8, ',"runOn":"server"')}]}`, []);
  const once = pasted(file, copied(file, ["2", "3", "edge-0"])!)!;
  const [, , copy] = once.file.jobs.map(({ id }) => id);
  expect(once.ids).toEqual(["4", "5"]);
  expect(toCompactText(once.file.nodes.slice(3))).toBe(`[{"nodeId":4,"jobId":${copy}},{"nodeId":5,"jobId":8}]`);
  expect(toCompactText(once.file.edges.slice(2))).toBe('[{"from":4,"to":5,"x":1.50}]');
  expect(pasted(once.file, copied(file, ["2", "3"])!)!.file.jobs).toHaveLength(4);
  expect(pasted(blank(), copied(file, ["3"])!)!.file.jobs.map(({ id }) => id)).toEqual(["8"]);
  expect(["hello", "[1]", "null", '{"nodes":[{}]}'].map((other) => pasted(file, other))).toEqual(
    Array(4).fill(undefined),
  );
});

test("cards that have no place go side by side", () => {
  const { centres } = withPlaces(
    { centres: { 1: { x: 0, y: 0 }, 2: { x: 0, y: 100 } }, bends: {} },
    [..."1234"].map((id) => ({ id })),
  );
  expect([centres[3], centres[4]]).toEqual([
    { x: 250, y: 0 },
    { x: 500, y: 0 },
  ]);
});

test("names, codes and text stand for the same kinds and flags", () => {
  const given =
    '[{"nodeId":"01","nodeType":"decision","enable":"False"},{"nodeId":2.0,"nodeType":"3"},{"nodeId":3},7,{}]';
  const { cards } = draw(fileOf(`{"nodes":${given}}`, []));
  expect(cards.map((card) => [card.id, card.kind, card.look])).toEqual([
    ["1", "DECISION", "DISABLED"],
    ["2", "NESTED_WORKFLOW", undefined],
    ["3", "JOB", undefined],
  ]);
});
