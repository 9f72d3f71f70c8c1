/** What the user picks as a job's kind, which a file spreads over processorType and processorInfo. */
import type { Forms, Shape } from "../forms/shape";
import { type Fields, nameOf, textOf, withFields } from "../json";

const TYPES = { 1: "BUILT_IN", 2: "SHELL", 3: "PYTHON", 4: "EXTERNAL", 100: "OPERATOR" };

export interface JobKind {
  name: string;
  /** What the user writes in processorInfo: the script itself, a name, or nothing. */
  info?: "script" | "name";
  /** Its parameters are a form, or else text in a language. A job whose script is its processorInfo has none. */
  form?: Shape;
  language?: string;
}

export const kindNames = ({ processors }: Forms) => [...processors.map(({ name }) => name), "function", "operator"];

export function jobKindOf(job: Fields, { processors }: Forms): JobKind {
  const type = nameOf(job.processorType, TYPES);
  if (type === "SHELL" || type === "PYTHON") return { name: type.toLowerCase(), info: "script" };
  if (type === "OPERATOR") return { name: "operator", info: "name", language: "json" };
  const official = processors.find(({ className }) => className === textOf(job.processorInfo).trim());
  if (!official) return { name: "function", info: "name", language: "text" };
  return { name: official.name, form: official.form ?? undefined, language: official.form ? "json" : official.name };
}

/** It keeps the job's settings. What it ran would mean nothing to the other kind. */
export function withKind(job: Fields, name: string, { processors }: Forms): Fields {
  const official = processors.find((each) => each.name === name && each.form);
  return withFields(job, {
    processorType: official || name === "function" ? "BUILT_IN" : name.toUpperCase(),
    processorInfo: official?.className ?? "",
    jobParams: official && (official.form!.kind === "list" ? [{}] : {}),
  });
}
