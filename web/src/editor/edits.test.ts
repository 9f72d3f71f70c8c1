import { describe, expect, test } from "vitest";

import { draw } from "./drawing";
import { addJob, addNode, connect, findNode, remove, replaceNode } from "./edits";
import { type Pointer, toCompactText } from "./json";
import { fileOf } from "./session";
import type { WorkflowFile } from "./workflowFile";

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
  let file = addNode(addNode(addNode(blank(), "DECISION", []), "JOB", []), "JOB", []);
  for (const [from, to] of ["12", "12", "13", "23"]) file = connect(file, from!, to!);
  expect(draw(file).links.map((link) => [link.from, link.to, link.label])).toEqual([
    ["1", "2", "true"],
    ["1", "3", "false"],
    ["2", "3", undefined],
  ]);
  expect(draw(remove(file, ["2"])).links.map((link) => link.to)).toEqual(["3"]);
});

test("a new job takes an id that the folder lacks, and goes again if it was never filled in", () => {
  const file = addNode(blank(), "JOB", ["5", "90000007"]);
  expect(file.jobs.map((job) => job.id)).toEqual(["90000008"]);
  expect(remove(file, ["1"]).jobs).toEqual([]);
  expect(replaceNode(file, "1", { nodeId: 1, jobId: 5 }).jobs).toEqual([]);

  const filled = file.set([...file.jobs[0]!.pointer, "processorInfo"], "echo hi");
  expect(addJob(filled, "1", []).jobs.map((job) => job.id)).toEqual(["90000008", "90000009"]);
});

test("names, codes and text stand for the same kinds and flags", () => {
  const nodes =
    '[{"nodeId":"01","nodeType":"decision","enable":"False"},{"nodeId":2.0,"nodeType":"3"},{"nodeId":3},7,{}]';
  const { cards } = draw(fileOf(`{"nodes":${nodes}}`, []));
  expect(cards.map((card) => [card.id, card.kind, card.look])).toEqual([
    ["1", "DECISION", "DISABLED"],
    ["2", "NESTED_WORKFLOW", undefined],
    ["3", "JOB", undefined],
  ]);
});
