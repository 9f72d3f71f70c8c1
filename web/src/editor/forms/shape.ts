/** The forms that the server makes from its models. plugin/form_schemas.py explains each key. */
import chinese from "./fields.zh-CN.json";

export type LeafKind = "text" | "number" | "flag" | "choice" | "choices" | "value" | "json" | "moment" | "zone" | "key";

export interface Shape {
  type: "string" | "array" | "object";
  kind: LeafKind | "object" | "list" | "map" | "row";
  name?: string;
  title?: string;
  help?: string;
  properties?: Record<string, Shape>;
  items?: Shape;
  options?: string[];
  /** The option that each of PowerJob's codes stands for. */
  codes?: Record<string, string>;
  usual?: unknown;
  group?: string;
  hidden?: boolean;
  when?: Record<string, string[]>;
  code?: string;
  example?: string;
  bare?: string;
}

export interface Forms extends Record<"workflow" | "node" | "job" | "daily", Shape> {
  groups: string[];
  /** One that has no form takes a script. */
  processors: { name: string; className: string; form: Shape | null }[];
}

/** The models have the English. A field that has no translation yet is shown in that. */
export function wordsOf({ name = "", title = "", help }: Shape, language: string) {
  const translated = language === "zh-CN" ? (chinese as Record<string, string[]>)[name] : undefined;
  return translated ? { title: translated[0]!, help: translated[1] } : { title, help };
}

/** Each field that has an input, at any depth, the outer ones first. */
export function fieldsIn({ properties = {}, items }: Shape): [key: string, shape: Shape][] {
  const own = Object.entries(properties).filter(([, shape]) => !shape.hidden);
  const inner = [...own.map(([, shape]) => shape), ...(items ? [items] : [])];
  return [...own.filter(([, shape]) => shape.title), ...inner.flatMap(fieldsIn)];
}
