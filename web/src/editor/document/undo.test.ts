import { expect, test } from "vitest";

import { begin, record, redo, undo } from "./undo";

test("typing in one field is one step, and a new change ends what could be redone", () => {
  const typed = record(record(record(begin(""), "a", "name"), "ab", "name"), "ab!", "script");
  expect([typed, undo(typed), undo(undo(typed)), undo(undo(undo(typed)))].map((each) => each.present)).toEqual([
    "ab!",
    "ab",
    "",
    "",
  ]);
  expect(redo(undo(typed)).present).toBe("ab!");

  const forked = record(undo(typed), "abc", "name");
  expect(redo(forked).present).toBe("abc");
  expect(undo(forked).present).toBe("ab");
});
