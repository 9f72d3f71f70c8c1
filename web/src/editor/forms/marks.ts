import type { PlacedProblem } from "../server";

/** The part of a text that a problem is about: the word at its column, its line, or what its message quotes. */
export function rangeOf(text: string, { line, column, message }: PlacedProblem): [number, number] | undefined {
  if (!line) {
    const [placeholder, quoted] = /\$\{[^}]+\}|`([^`]+)`/.exec(message) ?? [];
    const at = placeholder ? text.indexOf(quoted ?? placeholder) : -1;
    return at < 0 ? undefined : [at, at + (quoted ?? placeholder)!.length];
  }
  const lines = text.split("\n");
  const own = lines[line - 1];
  if (own === undefined) return undefined;
  const start = lines.slice(0, line - 1).reduce((length, each) => length + each.length + 1, 0);
  if (!column) return [start, start + own.length];
  // A script that ends too soon has its fault past its last character.
  const from = Math.max(0, Math.min(column - 1, own.trimEnd().length - 1));
  return [start + from, start + from + (/^\w+|^./.exec(own.slice(from))?.[0].length ?? 0)];
}
