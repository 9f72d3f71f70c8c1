/** Compares versions of a file part by part. A part is a node, an edge, a job, or one field of a workflow. */
import { type Fields, idOf, isFields, nextId, numberOf, objectsOf, same, toCompactText, unpack } from "../json";
import { GRAPH_KEYS, isJob } from "../workflowFile";

export type Side = "mine" | "theirs";

export interface Place {
  /** Unique in the file. */
  key: string;
  kind: "node" | "edge" | "job" | "field" | "workflow" | "list" | "holder";
  /** Its id, the ends of an edge, or a field's name. */
  name: string;
}

/** A side that lacks the part has undefined. */
export type Difference = Place & Record<Side, unknown>;

type Parts = Map<string, { place: Place; value: unknown }>;

const FILE: Place = { key: "", kind: "holder", name: "" };
const LISTS = ["nodes", "edges", "jobs", "workflows"];

function placeOfItem(list: string, item: unknown): Pick<Place, "kind" | "name"> {
  const fields = isFields(item) ? item : {};
  if (list === "nodes") return { kind: "node", name: idOf(fields.nodeId) };
  if (list === "edges") return { kind: "edge", name: `${idOf(fields.from)}>${idOf(fields.to)}` };
  return { kind: list === "jobs" || isJob(fields) ? "job" : "workflow", name: idOf(fields.id ?? fields.dagId) };
}

/** Undefined for what is compared whole. */
function partsOf(value: unknown, { key, kind, name }: Place): Parts | undefined {
  if (kind !== "list" && kind !== "holder" && kind !== "workflow") return undefined;
  const parts: Parts = new Map();
  const content = kind === "list" ? (value ?? []) : unpack(value);
  if (Array.isArray(content)) {
    for (const item of content) {
      const place = placeOfItem(name, item);
      let own = `${place.kind} ${place.name}`;
      while (parts.has(own)) own += "'";
      parts.set(own, { place: { ...place, key: `${key}/${own}` }, value: item });
    }
  } else if (isFields(content)) {
    for (const [field, inner] of Object.entries(content)) {
      const isGraph = GRAPH_KEYS.includes(field.toLowerCase());
      const kind = LISTS.includes(field) ? "list" : isGraph || field === "data" ? "holder" : "field";
      // A file may hold one graph under two spellings, and one choice must serve both.
      parts.set(field, { place: { key: `${key}/${isGraph ? "graph" : field}`, kind, name: field }, value: inner });
    }
  } else return undefined;
  return parts;
}

/** The parts of each version, if all are lists or all are objects. */
function alike(versions: unknown[], place: Place): Parts[] | undefined {
  const parts = versions.map((version) => partsOf(version, place));
  const shapes = new Set(versions.map((version) => Array.isArray(unpack(version ?? []))));
  return parts.every((each) => each !== undefined) && shapes.size === 1 ? parts : undefined;
}

export function differences(mine: unknown, theirs: unknown, place = FILE): Difference[] {
  if (same(mine, theirs)) return [];
  const [ours, others] = alike([mine, theirs], place) ?? [];
  if (!ours || !others) return [{ ...place, mine, theirs }];
  return [...new Map([...others, ...ours])].flatMap(([key, part]) =>
    differences(ours.get(key)?.value, others.get(key)?.value, part.place),
  );
}

/** Two people who each add a node give it the same id. Mine then takes another. */
function withFreeIds(base: unknown, mine: unknown, theirs: unknown): unknown {
  const graphs = [base, mine, theirs].map(unpack);
  if (!graphs.every(isFields)) return mine;
  const [old, own, other] = graphs.map((graph) => new Map(objectsOf(graph.nodes).map((n) => [idOf(n.nodeId), n])));
  const taken = [...own!].filter(([id, node]) => !old!.has(id) && other!.has(id) && !same(node, other!.get(id)));
  if (!taken.length) return mine;
  const first = BigInt(nextId([old!, own!, other!].flatMap((nodes) => [...nodes.keys()])));
  const ids = new Map(taken.map(([id], index) => [id, numberOf(String(first + BigInt(index)))]));
  const renumbered = (items: unknown, ...keys: string[]) =>
    objectsOf(items).map((item) => ({
      ...item,
      ...Object.fromEntries(keys.map((key) => [key, ids.get(idOf(item[key])) ?? item[key]])),
    }));
  const graph = graphs[1]!;
  return { ...graph, nodes: renumbered(graph.nodes, "nodeId"), edges: renumbered(graph.edges, "from", "to") };
}

/** Both sides' changes. Where they clash, `choices` has the side for that part's key; until then it is mine. */
export function merge(base: unknown, mine: unknown, theirs: unknown, choices: Record<string, Side> = {}) {
  const clashes = new Map<string, Difference>();

  function merged(base: unknown, mine: unknown, theirs: unknown, place: Place): unknown {
    if (same(mine, base)) return theirs;
    if (same(theirs, base) || same(mine, theirs)) return mine;
    const [old, own, other] = alike([base, withFreeIds(base, mine, theirs), theirs], place) ?? [];
    if (!old || !own || !other) {
      clashes.set(place.key, { ...place, mine, theirs });
      return choices[place.key] === "theirs" ? theirs : mine;
    }
    const entries = [...new Map([...other, ...own])].flatMap(([key, part]): [string, unknown][] => {
      const value = merged(old.get(key)?.value, own.get(key)?.value, other.get(key)?.value, part.place);
      return value === undefined ? [] : [[key, value]];
    });
    const whole = isFields(unpack(theirs)) ? Object.fromEntries(entries) : entries.map(([, value]) => value);
    return typeof theirs === "string" ? toCompactText(whole) : whole;
  }

  return { value: merged(base, mine, theirs, FILE), clashes: [...clashes.values()] };
}

/** Makes to `now` the changes that lead from `before` to `after`, field by field. */
export function withChanges(now: unknown, before: unknown, after: unknown): unknown {
  if (same(before, after)) return now;
  if (!isFields(now) || !isFields(before) || !isFields(after)) return after;
  const keys = Object.keys({ ...after, ...now });
  const entries = keys.map((key) => [key, withChanges(now[key], before[key], after[key])] as const);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined)) as Fields;
}
