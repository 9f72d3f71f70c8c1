/** What the canvas draws, for a run and for the editor alike. */
import type { Kind } from "../types";
import type { LinkLook, Look } from "./looks";

export type Problem = { level: "fault" | "warning"; message: string };

export type Card = {
  id: string;
  kind: Kind;
  name: string;
  /** Shown in a corner, where messages name nodes by it. */
  number?: string;
  look?: Look;
  detail?: string;
  progress?: number;
  problems?: Problem[];
};

export type Link = { id: string; from: string; to: string; label?: string; look: LinkLook; problems?: Problem[] };

export type Point = { x: number; y: number };

export interface Layout {
  /** The centre of each node. */
  centres: Record<string, Point>;
  /** Where a long edge crosses the rows between its ends. */
  bends: Record<string, Point[]>;
}

export interface Shape {
  nodes: { id: string; kind: Kind }[];
  links: { from: string; to: string }[];
}

export const ROW_HEIGHT = 52;

export const sizeOf = (kind: Kind) =>
  kind === "DECISION" ? { width: 220, height: 84 } : { width: 200, height: ROW_HEIGHT };

export const endsOf = (link: { from: string; to: string }) => `${link.from}>${link.to}`;

/** For an edge that leads up, as one of each cycle does: where it passes clear of the cards that would hide it. */
export function detourOf(link: { from: string; to: string }, { centres }: Layout): number | undefined {
  const [from, to] = [centres[link.from], centres[link.to]];
  if (!from || !to || to.y - from.y > ROW_HEIGHT) return undefined;
  const beside = Object.values(centres).filter(({ y }) => y >= to.y - ROW_HEIGHT && y <= from.y + ROW_HEIGHT);
  return Math.max(...beside.map(({ x }) => x)) + sizeOf("DECISION").width / 2 + 14;
}

export const worst = (problems: Problem[] = []) =>
  problems.some((problem) => problem.level === "fault") ? "fault" : problems[0]?.level;
