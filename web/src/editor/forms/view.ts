/**
 * A form works on a view of a value, in which every leaf is text. Only what differs in the view is written back,
 * so large numbers, unknown fields and PowerJob's own spellings stay as they are.
 */
import { isNumber, LosslessNumber } from "lossless-json";

import {
  type Fields,
  flagOf,
  idOf,
  isFields,
  listOf,
  same,
  textOf,
  toCompactText,
  toText,
  unpack,
  withFields,
} from "../json";
import type { Shape } from "./shape";

const plain = (key: string) => key.replace(/[_-]/g, "").toLowerCase();

/** The file may spell a field in another case, or with underscores. */
export const keyIn = (fields: Fields, name: string) =>
  name in fields ? name : Object.keys(fields).find((key) => plain(key) === plain(name));

const isAbsent = (value: unknown) => value == null || value === "";

/** JSON that the file holds as a string is written back as one. */
const isPacked = (shape: Shape, value: unknown) =>
  typeof value === "string" && !shape.bare && /^\s*[[{]/.test(value) && unpack(value) !== undefined;

const contentOf = (shape: Shape, value: unknown) => (isPacked(shape, value) ? unpack(value) : value);

function isBare({ bare, properties = {} }: Shape, value: unknown): boolean {
  if (!bare || value === undefined) return false;
  const keys = isFields(value) ? Object.keys(value) : undefined;
  return !keys || (keys.length > 0 && !keys.some((key) => key in properties));
}

function fieldsOf(shape: Shape, value: unknown): Fields {
  const content = contentOf(shape, value);
  return isBare(shape, value) ? { [shape.bare!]: value } : isFields(content) ? content : {};
}

function itemsOf(shape: Shape, value: unknown): unknown[] {
  const content = contentOf(shape, value);
  return Array.isArray(content) ? content : isAbsent(content) ? [] : [content];
}

const optionOf = ({ options = [], codes = {} }: Shape, value: unknown) =>
  codes[idOf(value)] ?? options.find((each) => each.toLowerCase() === idOf(value).toLowerCase()) ?? textOf(value);

export function toView(shape: Shape, value: unknown): unknown {
  switch (shape.kind) {
    case "object": {
      const fields = fieldsOf(shape, value);
      const viewOf = (name: string, inner: Shape) =>
        // Of those that have no input, only a choice can matter: another field may depend on it.
        inner.hidden && inner.kind !== "choice" ? undefined : toView(inner, fields[keyIn(fields, name) ?? name]);
      return withFields({}, Object.fromEntries(Object.entries(shape.properties!).map(([k, s]) => [k, viewOf(k, s)])));
    }
    case "list":
      return itemsOf(shape, value).map((item) => toView(shape.items!, item));
    case "map":
      return Object.entries(fieldsOf(shape, value)).map(([key, item]) => ({
        key,
        value: toView(shape.items!.properties!.value!, item),
      }));
  }
  if (shape.kind === "value" && typeof value === "string") {
    // In quotes if it would be read as something else.
    return value === "" || unpack(value) !== undefined ? toCompactText(value) : value;
  }
  if (isAbsent(value)) return "";
  switch (shape.kind) {
    case "flag":
      return String(flagOf(value, false));
    case "choice":
      return optionOf(shape, value);
    case "choices":
      return (typeof value === "string" ? value.split(/[,;]/) : itemsOf(shape, value))
        .map((item) => optionOf(shape, item))
        .join();
    case "json":
      return toText(contentOf(shape, value));
    default:
      return textOf(value);
  }
}

/** Anything else stays text, for the validator to explain. */
const numberOrText = (text: string) => (isNumber(text) ? new LosslessNumber(text) : text);

function leafFrom(shape: Shape, text: string): unknown {
  if (text === "" || text === String(shape.usual)) return undefined;
  switch (shape.kind) {
    case "flag":
      return text === "true";
    case "number":
    case "moment":
      return numberOrText(text);
    case "choices":
      return text.split(",").map(numberOrText);
    case "value":
    case "json":
      return unpack(text) === undefined ? text : unpack(text);
    default:
      return text;
  }
}

/** An entry of a list or map stays there when it is emptied. */
function entryFrom(shape: Shape, view: unknown, old: unknown): unknown {
  const value = fromView(shape, view, old);
  return value !== undefined ? value : shape.kind === "object" ? {} : "";
}

function objectFrom(shape: Shape, view: Fields, old: unknown): unknown {
  const fields = fieldsOf(shape, old);
  const changes = Object.entries(shape.properties!).flatMap(([name, inner]) => {
    const key = keyIn(fields, name) ?? name;
    return inner.hidden ? [] : [[key, fromView(inner, view[name], fields[key])]];
  });
  const changed = withFields(fields, Object.fromEntries(changes));
  const keys = Object.keys(changed);
  const only = keys.length === 1 && keys[0] === shape.bare ? changed[keys[0]!] : undefined;
  return isBare(shape, only) && (old === undefined || isBare(shape, old)) ? only : keys.length ? changed : undefined;
}

/** Which old entry each row stands for. A form changes, adds or removes one row at a time. */
function origins(rows: unknown[], before: unknown[]): number[] {
  const first = rows.length < before.length ? before.findIndex((row, index) => !same(row, rows[index])) : Infinity;
  return rows.map((_, index) => (index < first ? index : index + 1));
}

function mapFrom(shape: Shape, rows: Fields[], old: unknown): unknown {
  const entries = Object.entries(fieldsOf(shape, old));
  const olds = origins(rows, listOf(toView(shape, old))).map((index) => entries[index]);
  const taken = new Set(rows.flatMap((row, index) => (row.key === olds[index]?.[0] ? [row.key] : [])));
  const changed = rows.map((row, index) => {
    let key = textOf(row.key);
    if (key !== olds[index]?.[0]) while (taken.has(key)) key += "_";
    return [key, entryFrom(shape.items!.properties!.value!, row.value, olds[index]?.[1])];
  });
  return changed.length ? Object.fromEntries(changed) : undefined;
}

/** `old` with the changes that the view shows. Undefined if nothing is left of it. */
export function fromView(shape: Shape, view: unknown, old: unknown): unknown {
  const before = toView(shape, old);
  if (view == null ? same(before, toView(shape, undefined)) : same(view, before)) return old;
  let value: unknown;
  if (shape.kind === "object") value = objectFrom(shape, isFields(view) ? view : {}, old);
  else if (shape.kind === "map")
    value = mapFrom(
      shape,
      listOf(view).map((row) => (row ?? {}) as Fields),
      old,
    );
  else if (shape.kind === "list") {
    const [rows, items] = [listOf(view), itemsOf(shape, old)];
    const changed = origins(rows, listOf(before)).map((from, at) => entryFrom(shape.items!, rows[at], items[from]));
    value = changed.length ? changed : undefined;
  } else return leafFrom(shape, textOf(view));
  return value !== undefined && isPacked(shape, old) ? toCompactText(value) : value;
}
