import { useReactFlow, ViewportPortal } from "@xyflow/react";
import { memo } from "react";
import { useTranslation } from "react-i18next";

import { type Card, endsOf, type Layout, type Link, type Point, sizeOf, worst } from "./model";
import { READABLE_ZOOM } from "./opening";

function outline(card: Card, { x, y }: Point): string {
  const { width, height } = sizeOf(card.kind);
  const [left, right, top, bottom] = [x - width / 2, x + width / 2, y - height / 2, y + height / 2];
  return card.kind === "DECISION"
    ? `M${x},${top}L${right},${y} ${x},${bottom} ${left},${y}z`
    : `M${left},${top}H${right}V${bottom}H${left}z`;
}

/** A large graph from afar, as one path for each state: thousands of elements could not be panned smoothly. */
export const Overview = memo(({ cards, links, layout }: { cards: Card[]; links: Link[]; layout: Layout }) => {
  const { t } = useTranslation("graph");
  const flow = useReactFlow();
  const at = (id: string) => layout.centres[id] ?? { x: 0, y: 0 };
  const shapes = new Map<string | undefined, string>();
  for (const card of cards) {
    const look = worst(card.problems) === "fault" ? "FAILED" : card.look;
    shapes.set(look, (shapes.get(look) ?? "") + outline(card, at(card.id)));
  }
  const route = (link: Link) => [at(link.from), ...(layout.bends[endsOf(link)] ?? []), at(link.to)];
  return (
    <ViewportPortal>
      <svg
        className="overview"
        role="img"
        aria-label={t("overview")}
        onClick={(event) => {
          const { x, y } = flow.screenToFlowPosition({ x: event.clientX, y: event.clientY });
          void flow.setCenter(x, y, { zoom: READABLE_ZOOM, duration: 300 });
        }}
      >
        <path
          className="wires"
          d={links
            .map(
              (link) =>
                "M" +
                route(link)
                  .map(({ x, y }) => `${x},${y}`)
                  .join(" "),
            )
            .join("")}
        />
        {[...shapes].map(([look, path]) => (
          <path key={look ?? ""} className="shapes" data-look={look} d={path} />
        ))}
      </svg>
    </ViewportPortal>
  );
});
