/** Where the editor's cards stand. */
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useMemo } from "react";

import { arrange } from "../graph/arrange";
import type { Card, Layout, Link, Point } from "../graph/model";

const EMPTY: Layout = { centres: {}, bends: {} };
const STEP = 250;

/** The route of an edge no longer fits once one of its ends has moved. */
export function withMoves(layout: Layout, moves: Record<string, Point>): Layout {
  const bends = Object.entries(layout.bends).filter(([ends]) => !ends.split(">").some((id) => id in moves));
  return { centres: { ...layout.centres, ...moves }, bends: Object.fromEntries(bends) };
}

/** Cards that have no place go beside the others. Below one, they would look as if they came after it. */
export function withPlaces(layout: Layout, cards: Pick<Card, "id">[]): Layout {
  const lacking = cards.filter(({ id }) => !layout.centres[id]);
  if (!lacking.length) return layout;
  const taken = cards.flatMap(({ id }) => layout.centres[id] ?? []);
  const x = taken.length ? Math.max(...taken.map((centre) => centre.x)) + STEP : 0;
  const y = taken.length ? Math.min(...taken.map((centre) => centre.y)) : 0;
  return withMoves(layout, Object.fromEntries(lacking.map(({ id }, index) => [id, { x: x + index * STEP, y }])));
}

/** The graph lays itself out after each change of its shape, unless the user has placed it `byHand`. */
export function useLayout(cards: Card[], links: Link[], byHand?: Layout) {
  const shape = {
    nodes: cards.map(({ id, kind }) => ({ id, kind })),
    links: links.map(({ from, to }) => ({ from, to })),
  };
  const { data, error, isPlaceholderData } = useQuery({
    queryKey: ["layout", JSON.stringify(shape)],
    queryFn: () => (cards.length ? arrange(shape) : EMPTY),
    enabled: !byHand,
    placeholderData: keepPreviousData,
    staleTime: Infinity,
    gcTime: 10_000,
  });
  const known = byHand ?? data;
  const layout = useMemo(() => known && withPlaces(known, cards), [known, cards]);
  return { layout, error, settled: Boolean(byHand) || !isPlaceholderData };
}
