/** The part of a graph that shows when it opens. */
import { type Card, type Layout, type Point, sizeOf } from "./model";

export const READABLE_ZOOM = 0.7;
/** Any further out, names are too small to read. */
export const FAR_ZOOM = 0.58;

const MARGIN = 24;

type Size = { width: number; height: number };

function span(cards: Card[], layout: Layout, axis: keyof Point, side: keyof Size): [number, number] {
  const ends = cards.flatMap(({ id, kind }) => {
    const [centre, half] = [layout.centres[id]?.[axis] ?? 0, sizeOf(kind)[side] / 2];
    return [centre - half, centre + half];
  });
  return [Math.min(...ends), Math.max(...ends)];
}

/** All of it if that can be read. Otherwise the part around `focus`, or else its top. */
export function openingView(cards: Card[], layout: Layout, pane: Size, focus?: Point) {
  if (!cards.length) return { x: pane.width / 2, y: pane.height / 4, zoom: 1 };
  const [across, down] = [span(cards, layout, "x", "width"), span(cards, layout, "y", "height")];
  const fits = ([from, to]: [number, number], room: number) => (room - 2 * MARGIN) / (to - from);
  const whole = Math.min(1, fits(across, pane.width), fits(down, pane.height));
  const zoom = whole < FAR_ZOOM ? READABLE_ZOOM : whole;
  const centres = cards.flatMap(({ id }) => layout.centres[id] ?? []);
  const wanted = focus ?? centres.sort((one, other) => one.y - other.y)[0] ?? { x: 0, y: 0 };

  function offset([from, to]: [number, number], room: number, at: number) {
    const half = (room / 2 - MARGIN) / zoom;
    // No nearer to the graph's edge than fills the pane.
    const centre = to - from <= 2 * half ? (from + to) / 2 : Math.min(Math.max(at, from + half), to - half);
    return room / 2 - centre * zoom;
  }
  return { x: offset(across, pane.width, wanted.x), y: offset(down, pane.height, wanted.y), zoom };
}
