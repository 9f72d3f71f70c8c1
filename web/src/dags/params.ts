/** From the text of a form's fields to the values of parameters. */
import { parse, stringify } from "lossless-json";

import type { Param } from "../types";

export type Typed = Record<string, string>;

export const asTyped = (value: unknown) => (value == null ? "" : typeof value === "string" ? value : stringify(value)!);

/** Only the fields that were filled in. Text that is not JSON goes as typed, for the server to say what is wrong. */
export function valuesOf(params: Record<string, Param>, typed: Typed): Record<string, unknown> {
  const value = (name: string, text: string): unknown => {
    const choice = params[name]?.enum?.find((each) => asTyped(each) === text);
    if (choice !== undefined || params[name]?.type.includes("string")) return choice ?? text;
    try {
      return parse(text);
    } catch {
      return text;
    }
  };
  const filled = Object.entries(typed).filter(([, text]) => text !== "");
  return Object.fromEntries(filled.map(([name, text]) => [name, value(name, text)]));
}

/** The server ends a description with one of these, since Airflow's own form can show nothing else. */
const NOTES = { required: "Must be given.", hiddenDefault: "Leave it blank for the default." };

export function noteOf({ description = "" }: Param): { text: string; note?: string } {
  const [note, ending = ""] = Object.entries(NOTES).find(([, ending]) => description.endsWith(ending)) ?? [];
  return { text: description.slice(0, description.length - ending.length), note };
}
