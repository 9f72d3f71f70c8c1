import { expect, test } from "vitest";

import { fromText, setAt, toCompactText } from "../json";
import { rangeOf } from "./marks";
import type { LeafKind, Shape } from "./shape";
import { fromView, toView } from "./view";

const leaf = (kind: LeafKind, more?: Partial<Shape>): Shape => ({ type: "string", kind, ...more });
const object = (properties: Record<string, Shape>, bare?: string): Shape => ({
  type: "object",
  kind: "object",
  properties,
  bare,
});
const list = (items: Shape): Shape => ({ type: "array", kind: "list", items });
const map = (value: Shape): Shape => ({
  type: "array",
  kind: "map",
  items: { type: "object", kind: "row", properties: { value } },
});

const SHAPE = object({
  id: leaf("number"),
  name: leaf("text"),
  enable: leaf("flag", { usual: true }),
  type: leaf("choice", { options: ["API", "CRON"], codes: { 1: "API", 2: "CRON" }, usual: "API" }),
  on: leaf("choices", { options: ["FAILED", "LATE"] }),
  retryDelay: leaf("number"),
  lifeCycle: object({ start: leaf("moment"), end: leaf("moment") }),
  outlets: list(object({ name: leaf("text"), uri: leaf("text") }, "name")),
  params: map(object({ default: leaf("value"), description: leaf("text") }, "default")),
  airflow: leaf("json"),
});

const FILE =
  '{"id":9223372036854775807,"x-mine":[1.50,null],"enable":"False","type":2,"on":"late; failed","retry_delay":"5",' +
  '"lifeCycle":"{\\"start\\":1,\\"x\\":2}","outlets":["a",{"uri":"b","x":1}],' +
  '"params":{"n":9007199254740993,"text":"5","none":null,"bare":{"a":1},"day":{"default":"x","minimum":1}},"airflow":{"n":1.0}}';

function after(path: string, change: unknown, file = FILE) {
  const [value, pointer] = [fromText(file), path.split(".").map((key) => (/^\d/.test(key) ? Number(key) : key))];
  const view = toView(SHAPE, value);
  const rows = pointer.reduce((part: any, key) => part[key], view);
  return toCompactText(
    fromView(SHAPE, setAt(view, pointer, change instanceof Function ? change(rows) : change), value),
  );
}

test("a view shows each of PowerJob's spellings in one way", () => {
  expect(toView(SHAPE, fromText(FILE))).toMatchObject({
    ...{ id: "9223372036854775807", enable: "false", type: "CRON", on: "LATE,FAILED", retryDelay: "5" },
    lifeCycle: { start: "1", end: "" },
    outlets: [{ name: "a" }, { uri: "b" }],
    params: ["9007199254740993", '"5"', "", '{"a":1}', "x"].map((text) => ({ value: { default: text } })),
  });
});

test.each<[string, unknown, string | RegExp, string]>([
  ["id", "9223372036854775806", "807", "806"],
  ["id", "12a", "9223372036854775807", '"12a"'],
  ["name", "日报", /}$/, ',"name":"日报"}'],
  ["enable", "true", '"enable":"False",', ""],
  ["on", "LATE", '"late; failed"', '["LATE"]'],
  ["retryDelay", "-3", '"retry_delay":"5"', '"retry_delay":-3'],
  ["lifeCycle.start", "7", ":1,\\", ":7,\\"],
  ["outlets.0.name", "c", '["a"', '["c"'],
  ["outlets.0.uri", "c", '["a"', '[{"name":"a","uri":"c"}'],
  ["outlets", (rows: unknown[]) => rows.slice(1), '["a",', "["],
  ["outlets", (rows: unknown[]) => [...rows, undefined], '"x":1}]', '"x":1},{}]'],
  ["params.0.key", "m", '"n":9', '"m":9'],
  ["params.0.key", "text", '"n":9', '"text_":9'],
  ["params.1.value.default", "5", '"text":"5"', '"text":5'],
  ["params.1.value.default", '{"default":1}', '"text":"5"', '"text":{"default":{"default":1}}'],
  ["params.4.value.default", "", '"default":"x",', ""],
  ["params", (rows: unknown[]) => rows.toSpliced(1, 1), '"text":"5",', ""],
  ["airflow", "", ',"airflow":{"n":1.0}', ""],
])("%s set to %s changes that alone", (path, change, old, changed) => {
  expect(after(path, change)).toBe(FILE.replace(old, changed));
});

test("an object that is emptied is left out", () => {
  expect(after("lifeCycle.end", "", '{"id":1,"lifeCycle":{"end":5}}')).toBe('{"id":1}');
});

test.each([
  [{ line: 2, column: 3 }, "load"],
  [{ line: 2, column: 99 }, "}"],
  [{ line: 1 }, "one"],
  [{ message: "`[[` needs Bash" }, "[["],
  [{ message: "${day} is sent as typed" }, "${day}"],
  [{ line: 9 }, undefined],
])("%o underlines %s", (problem, underlined) => {
  const text = "one\n  load [[ ${day}";
  const range = rangeOf(text, { level: "fault", message: "", ...problem });
  expect(range && text.slice(...range)).toBe(underlined);
});
