import { expect, test } from "vitest";

import { languageFor, resources } from "./i18n";

/** Each key with the values that its text names. Chinese has one plural form, so only that one is compared. */
function keysOf(texts: unknown, key = ""): string[] {
  if (typeof texts !== "string") {
    return Object.entries(texts as object).flatMap(([name, inner]) => keysOf(inner, `${key}/${name}`));
  }
  const values = new Set(Array.from(texts.matchAll(/{{\s*(\w+)/g), ([, name]) => name));
  return /_(zero|one)$/.test(key) ? [] : [[key, ...[...values].sort()].join(" ")];
}

test("both languages have the same keys, with the same values in them", () => {
  expect(Object.keys(resources).sort()).toEqual(["en", "zh-CN"]);
  expect(keysOf(resources["zh-CN"]).sort()).toEqual(keysOf(resources.en).sort());
});

test("any Chinese is shown as Simplified, and any other language as English", () => {
  expect(["zh-CN", "zh-TW", "zh", "en-GB", "de", ""].map(languageFor).join()).toBe("zh-CN,zh-CN,zh-CN,en,en,en");
});
