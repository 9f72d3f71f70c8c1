import { expect, test } from "vitest";

import { fromText, toCompactText } from "../json";
import { differences, merge, withChanges } from "./merge";

const graph = (names: Record<number, string>, edges = "") => ({
  nodes: Object.entries(names).map(([nodeId, nodeName]) => ({ nodeId, nodeName })),
  edges: edges.split(" ").flatMap(([from, to]) => (from ? { from, to } : [])),
});

type Graph = ReturnType<typeof graph>;

const FORMS: [string, (graph: Graph) => unknown][] = [
  ["a bare graph", (bare) => bare],
  ["a workflow", (peWorkflowDAG) => ({ wfName: "日报", peWorkflowDAG })],
  ["a graph held as text", (inner) => ({ peDAG: JSON.stringify(inner) })],
  ["a graph under two spellings", (inner) => ({ dag: inner, peWorkflowDAG: inner })],
  ["a reply with a bundle", (dag) => ({ success: true, data: { workflows: [{ id: "1" }, { id: "2", dag }] } })],
  [
    "a list with a job of the same id",
    (dag) => [
      { id: "2", processorInfo: "a:b" },
      { id: "2", dag },
    ],
  ],
];

test.each(FORMS)("in %s, different nodes merge, and one node clashes", (_, wrap) => {
  const base = wrap(graph({ 1: "a", 2: "b", 3: "c" }, "12 23"));
  const mine = wrap(graph({ 1: "我的", 2: "b", 3: "c" }, "12 23 13"));
  expect(merge(base, mine, wrap(graph({ 1: "a", 2: "theirs", 3: "c" }, "23")))).toEqual({
    value: wrap(graph({ 1: "我的", 2: "theirs", 3: "c" }, "23 13")),
    clashes: [],
  });

  const theirs = wrap(graph({ 1: "theirs", 2: "b", 3: "too" }, "12 23"));
  const { clashes } = merge(base, mine, theirs);
  expect(clashes).toMatchObject([
    { kind: "node", name: "1", mine: { nodeName: "我的" }, theirs: { nodeName: "theirs" } },
  ]);
  expect(merge(base, mine, theirs, { [clashes[0]!.key]: "theirs" }).value).toEqual(
    wrap(graph({ 1: "theirs", 2: "b", 3: "too" }, "12 23 13")),
  );
});

test("a node that one deletes and the other changes is a clash", () => {
  const { clashes } = merge(graph({ 1: "a", 2: "b" }), graph({ 1: "a" }), graph({ 1: "a", 2: "changed" }));
  expect(clashes).toMatchObject([{ name: "2", mine: undefined, theirs: { nodeName: "changed" } }]);
});

test("two new nodes with one id both stay, each with its own edges", () => {
  const { value, clashes } = merge(
    graph({ 1: "a" }),
    graph({ 1: "a", 2: "mine" }, "21"),
    graph({ 1: "a", 2: "theirs" }, "12"),
  );
  expect(clashes).toEqual([]);
  expect(toCompactText(value).replaceAll('"', "")).toBe(
    "{nodes:[{nodeId:1,nodeName:a},{nodeId:2,nodeName:theirs},{nodeId:3,nodeName:mine}],edges:[{from:1,to:2},{from:3,to:1}]}",
  );
});

test("ids that differ in their last digit are different nodes, and lists that both begin are joined", () => {
  const [one, other] = ["9223372036854775806", "9223372036854775807"];
  const withJob = (id: string) => fromText(`{"wfName":"a","jobs":[{"id":${id}}]}`);
  const { value } = merge({ wfName: "a" }, withJob(one), withJob(other));
  expect(toCompactText(value)).toBe(`{"wfName":"a","jobs":[{"id":${other}},{"id":${one}}]}`);
});

test.each([1, 2, 3, 4, 5, 6, 7, 8])("random edits %i lose no change that is not shown as a clash", (seed) => {
  const below = (bound: number) => (seed = (seed * 16807) % 2147483647) % bound;
  const ids = Array.from({ length: 40 }, (_, id) => id);
  const fates = (word: string) => ids.map(() => ["old", "old", word, "both", undefined][below(5)]);
  const [mine, theirs] = [fates("mine"), fates("theirs")];
  const of = (names: (string | undefined)[]) =>
    graph(Object.fromEntries(names.flatMap((name, id) => (name ? [[id, name]] : []))));
  const { value, clashes } = merge(of(ids.map(() => "old")), of(mine), of(theirs));
  const clashing = ids.filter((id) => mine[id] !== "old" && theirs[id] !== "old" && mine[id] !== theirs[id]);
  expect(clashes.map(({ name }) => Number(name)).sort((one, other) => one - other)).toEqual(clashing);
  expect(differences(value, of(ids.map((id) => (mine[id] === "old" ? theirs[id] : mine[id]))))).toEqual([]);
});

test("a mended slip changes only the fields that were typed", () => {
  const [before, typed] = [
    { name: "a", x: "1", y: "1" },
    { name: "a", x: "2", z: "1" },
  ];
  expect(withChanges({ name: "changed meanwhile", x: "1", y: "1", w: "1" }, before, typed)).toEqual({
    name: "changed meanwhile",
    x: "2",
    z: "1",
    w: "1",
  });
});
