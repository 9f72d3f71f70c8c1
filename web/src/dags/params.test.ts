import { stringify } from "lossless-json";
import { expect, test } from "vitest";

import { noteOf, valuesOf } from "./params";

const of = (type: string, more = {}) => ({ type: [type, "null"], default: null, ...more });

test("each field gives a value of its type, with every digit, and a blank one gives none", () => {
  const params = { id: of("integer"), code: of("string"), size: of("number", { enum: [1, 2] }), list: of("array") };
  const typed = { id: "9223372036854775807", code: "007", size: "2", list: "[亚洲", blank: "" };
  expect(stringify(valuesOf(params, typed))).toBe('{"id":9223372036854775807,"code":"007","size":2,"list":"[亚洲"}');
});

test("the server's note is told apart from the author's description", () => {
  expect(noteOf(of("string", { description: "哪一天 Must be given." }))).toEqual({ text: "哪一天 ", note: "required" });
  expect(noteOf(of("string", { description: "The day." }))).toEqual({ text: "The day." });
});
