import { beforeEach, expect, test, vi } from "vitest";

import { ApiError } from "../../api";
import { changeNode, dropFreedJobs, remove } from "../edits";
import { objectsOf, toText } from "../json";
import { fileOf } from "../workflowFile";
import {
  blank,
  clashesOf,
  type Document,
  documentOf,
  edited,
  fileIn,
  isUnsaved,
  overtaken,
  renamed,
  resolved,
  stateOf,
  undone,
  withSlip,
} from "./document";
import { keep, kept } from "./keeping";
import type { Difference } from "./merge";
import { catchUp, type Files, save } from "./saving";

const textWith = (...names: string[]) =>
  toText({ nodes: names.map((nodeName, index) => ({ nodeId: index + 1, nodeName })) });

let folder: Map<string, string>;
let losesAnswers: boolean;

const storedAt = (path: string) =>
  folder.has(path) ? { path, text: folder.get(path)!, version: folder.get(path)!, pointer: [] } : undefined;

const files: Files = {
  read: async (path) => storedAt(path),
  async write({ path, text }, over) {
    await Promise.resolve();
    const stale = over && folder.get(over.path) !== over.version;
    if (stale || (path !== over?.path && folder.has(path))) throw new ApiError("conflict", 409);
    if (over) folder.delete(over.path);
    folder.set(path, text);
    if (losesAnswers) throw new ApiError("no answer", 0);
    return { version: text, ignored: false };
  },
};

function editor(document: Document = documentOf("a.json", fileOf(folder.get("a.json")!, []), storedAt("a.json"))) {
  const store = {
    get: () => document,
    update: (step: (now: Document) => Document) => void (document = step(document)),
  };
  return {
    ...store,
    state: () => stateOf(document),
    names: () => objectsOf(fileIn(document).nodes).map((node) => node.nodeName),
    name: (id: string, nodeName: string) =>
      store.update((now) => edited(now, { file: changeNode(fileIn(now), id, { nodeName }) })),
    rename: (path: string) => store.update((now) => renamed(now, path)),
    save: () => save(store, files),
  };
}

beforeEach(() => {
  folder = new Map([["a.json", textWith("a", "b")]]);
  losesAnswers = false;
  const storage = new Map<string, string>();
  vi.stubGlobal("sessionStorage", { getItem: (key: string) => storage.get(key), setItem: storage.set.bind(storage) });
});

test("it goes from open to changed, saving and open, and what is typed during a save stays unsaved", async () => {
  const mine = editor();
  expect(mine.state()).toBe("open");
  mine.name("1", "一");
  expect(mine.state()).toBe("changed");
  const saving = mine.save();
  expect(mine.state()).toBe("saving");
  mine.name("2", "二");
  await saving;
  expect([mine.state(), folder.get("a.json")]).toEqual(["changed", textWith("一", "b")]);
  await mine.save();
  expect([mine.state(), folder.get("a.json")]).toEqual(["open", textWith("一", "二")]);
});

test("a blank document has nothing to lose, but a slip is unsaved work", () => {
  expect([stateOf(blank()), isUnsaved(blank())]).toEqual(["new", false]);
  expect(stateOf(withSlip(editor().get(), "box", { text: "{", before: "{}", label: "" }))).toBe("changed");
});

test("another's change is merged and shown before it is saved, and no undo takes it away", async () => {
  const mine = editor();
  mine.name("1", "mine");
  folder.set("a.json", textWith("a", "theirs"));
  await mine.save();
  mine.update(undone);
  expect([mine.state(), mine.names(), folder.get("a.json")]).toEqual([
    "changed",
    ["mine", "theirs"],
    textWith("a", "theirs"),
  ]);
  expect(mine.get().news).toMatchObject({ kind: "merged", changes: [{ kind: "node", name: "2" }] });
  await mine.save();
  expect(folder.get("a.json")).toBe(textWith("mine", "theirs"));
});

test("a clash waits for a choice, and so does a second one after it", async () => {
  const mine = editor();
  mine.name("1", "mine");
  for (const theirs of ["first", "second"]) {
    folder.set("a.json", textWith(theirs, theirs));
    await mine.save();
    expect([mine.state(), folder.get("a.json")]).toEqual(["conflict", textWith(theirs, theirs)]);
    mine.update((now) => resolved(now, { [clashesOf(now)[0]!.key]: "mine" }));
  }
  await mine.save();
  expect(folder.get("a.json")).toBe(textWith("mine", "second"));
});

test("a rename is a move, and takes no other file's place", async () => {
  const mine = editor();
  folder.set("b.json", textWith("other"));
  mine.rename("b.json");
  await expect(mine.save()).rejects.toMatchObject({ status: 409 });
  mine.rename("销售/c.json");
  await mine.save();
  expect([mine.state(), ...folder.keys()]).toEqual(["open", "b.json", "销售/c.json"]);
});

test("a new file replaces its namesake only when the user says so", async () => {
  const mine = editor(documentOf("a.json", fileOf(textWith("a", "imported"), [])));
  await mine.save();
  expect([mine.state(), folder.get("a.json")]).toEqual(["conflict", textWith("a", "b")]);
  expect(clashesOf(mine.get())).toMatchObject([{ name: "2", theirs: { nodeName: "b" } }]);
  expect(stateOf(renamed(mine.get(), "b.json"))).toBe("new");
  mine.update((now) => resolved(now, {}));
  await mine.save();
  expect(folder.get("a.json")).toBe(textWith("a", "imported"));
});

test("a file that was deleted is not brought back unasked", async () => {
  const mine = editor();
  folder.clear();
  await mine.save();
  expect([mine.state(), mine.get().news, folder.size]).toEqual(["new", { kind: "gone" }, 0]);
});

test.each(["a change", "a move", "a new file"])("after the answer to %s is lost, the next save works", async (what) => {
  const mine = what === "a new file" ? editor(documentOf("b.json", fileOf(textWith("a", "b"), []))) : editor();
  if (what === "a move") mine.rename("b.json");
  losesAnswers = true;
  for (const name of ["first", "second"]) {
    mine.name("1", name);
    await expect(mine.save()).rejects.toThrow("no answer");
  }
  losesAnswers = false;
  mine.name("1", "third");
  await mine.save();
  expect([mine.state(), mine.get().news]).toEqual(["open", undefined]);
  expect([folder.get(mine.get().path), folder.size]).toEqual([textWith("third", "b"), what === "a new file" ? 2 : 1]);
});

test("work that is put away comes back with what has happened since", async () => {
  const mine = editor();
  mine.name("1", "mine");
  const saving = mine.save();
  keep(mine.get());
  await saving;
  const back = editor(kept("a.json"));
  await catchUp(back, files);
  expect(back.state()).toBe("open");

  back.name("1", "again");
  keep(back.get());
  folder.set("a.json", textWith("mine", "theirs"));
  const later = editor(kept("a.json"));
  await catchUp(later, files);
  expect([later.state(), later.names()]).toEqual(["changed", ["again", "theirs"]]);
});

test("the same workflow stays open when someone puts another before it", () => {
  const bundle = (...ids: string[]) => toText({ workflows: ids.map((id) => ({ id, nodes: [] })) });
  const stored = { path: "a.json", version: "1", text: bundle("1", "2"), pointer: ["workflows", 0] };
  const document = documentOf("a.json", fileOf(stored.text, ["workflows", 1]), stored);
  expect(fileIn(overtaken(document, { ...stored, text: bundle("0", "1", "2") })).workflow.id).toBe("2");
  expect(fileIn(overtaken(document, { ...stored, text: bundle("1") })).workflow.id).toBe("1");
});

test("a node that I deleted and they changed comes back with its job and edges, if I choose theirs", () => {
  const nodes = (name: string) => [{ nodeId: 1 }, { nodeId: 2, jobId: 7, nodeName: name }];
  const text = (name: string) => toText({ nodes: nodes(name), edges: [{ from: 1, to: 2 }], jobs: [{ id: 7 }] });
  const [stored, file] = [{ path: "a.json", version: "1", text: text("a"), pointer: [] }, fileOf(text("a"), [])];
  const deleted = edited(documentOf("a.json", file, stored), {
    file: dropFreedJobs(file, remove(file, ["2"]), () => false),
  });
  const conflict = overtaken(deleted, { ...stored, text: text("theirs") });
  const [{ key }] = clashesOf(conflict) as [Difference];
  expect(fileIn(resolved(conflict, { [key]: "theirs" })).text).toBe(text("theirs"));
  expect(fileIn(resolved(conflict, { [key]: "mine" })).text).toBe(fileIn(deleted).text);
});
