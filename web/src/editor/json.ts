/** JSON that keeps every number as it was typed, and is changed by copying. */
import { isLosslessNumber, LosslessNumber, parse, stringify } from "lossless-json";

export type Fields = Record<string, unknown>;
export type Pointer = readonly (string | number)[];

export const fromText = (text: string): unknown => parse(text);
export const toText = (value: unknown) => stringify(value, null, 2) + "\n";
export const toCompactText = (value: unknown) => stringify(value) ?? "";

export const isFields = (value: unknown): value is Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !isLosslessNumber(value);

export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

export const getAt = (value: unknown, pointer: Pointer): unknown =>
  pointer.reduce((part, key) => (part as Fields | undefined)?.[key], value);

export function setAt(value: unknown, [key, ...rest]: Pointer, replacement: unknown): unknown {
  if (key === undefined) return replacement;
  const inner = setAt(getAt(value, [key]), rest, replacement);
  return Array.isArray(value) ? value.with(key as number, inner) : { ...(value as Fields), [key]: inner };
}

/** A field as the model reads it: text as it is, null as blank, and anything else as JSON. */
export const textOf = (value: unknown) =>
  value == null ? "" : typeof value === "string" ? value : toCompactText(value);

/** Ids come as numbers or as strings of digits. */
export const idOf = (value: unknown) =>
  textOf(value)
    .trim()
    .replace(/^0*(\d+)(\.0+)?$/, "$1");

/** Typed text as a number if it is one. Anything else stays text, for the validator to explain. */
export const numberOf = (text: string) => (/^(0|[1-9]\d*)$/.test(text) ? new LosslessNumber(text) : text);

export function flagOf(value: unknown, otherwise: boolean): boolean {
  const text = textOf(value).trim().toLowerCase();
  return text ? !["false", "0", "no", "off", "n", "f"].includes(text) : otherwise;
}

/** Enums come as codes or as names; `names` lists them by code. */
export function nameOf(value: unknown, names: Record<number, string>): string {
  const text = idOf(value).toUpperCase();
  return names[Number(text || 1)] ?? text;
}

/** Equal as JSON, in any order of keys. */
export function same(one: unknown, other: unknown): boolean {
  if (one === other) return true;
  if (Array.isArray(one) && Array.isArray(other)) {
    return one.length === other.length && one.every((item, index) => same(item, other[index]));
  }
  if (isFields(one) && isFields(other)) return Object.keys({ ...one, ...other }).every((k) => same(one[k], other[k]));
  return isLosslessNumber(one) && isLosslessNumber(other) && one.value === other.value;
}

/** What text holds as JSON, or undefined. Anything else is given back as it is. */
export function unpack(value: unknown): unknown {
  try {
    return typeof value === "string" ? fromText(value) : value;
  } catch {
    return undefined;
  }
}

/** A field that becomes undefined is left out. */
export const withFields = (fields: Fields, changes: Fields): Fields =>
  Object.fromEntries(Object.entries({ ...fields, ...changes }).filter(([, value]) => value !== undefined));

export const objectsOf = (items: unknown) => listOf(items).filter(isFields);

/** Above every id that is taken. */
export function nextId(taken: string[]): string {
  const ids = taken.filter((id) => /^\d+$/.test(id)).map(BigInt);
  return String(ids.reduce((next, id) => (id >= next ? id + 1n : next), 1n));
}
