import { useReactFlow } from "@xyflow/react";
import { Check, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { useTranslation } from "react-i18next";

import { FIT } from "../graph/Canvas";
import { type Card, endsOf, type Problem } from "../graph/model";
import { withSlip } from "./document/document";
import { placeOf } from "./drawing";
import { edgeId } from "./edits";
import { idOf, isFields } from "./json";
import { useFiring } from "./panels/Schedule";
import type { PlacedProblem } from "./server";
import { useEditor } from "./useEditor";

const SHOWN = 100;

export function Problems({ cards, onReveal }: { cards: Card[]; onReveal: () => void }) {
  const { t } = useTranslation("editor");
  const { document, store, file, problems, checked, checking, select } = useEditor();
  const flow = useReactFlow();
  const firing = useFiring();
  const names = new Map(cards.map((card) => [card.id, card.name]));
  const edges = file.edges.map((edge) => isFields(edge) && endsOf({ from: idOf(edge.from), to: idOf(edge.to) }));
  const slips = Object.entries(document.slips);

  function line(key: string | number, problem: Problem & Partial<PlacedProblem>, action?: ReactNode) {
    const { node, edge, level, message } = problem;
    const ends = edge ?? (node ? [node] : []);
    function reveal() {
      select(edge ? [edgeId(edges.indexOf(placeOf(problem)!))] : ends);
      onReveal();
      const nodes = ends.filter((id) => names.has(id)).map((id) => ({ id }));
      if (nodes.length) void flow.fitView({ ...FIT, nodes, duration: 200 });
    }
    return (
      <p key={key} className={level}>
        <TriangleAlert size={14} aria-label={t(`problems.${level}`)} />
        <span>
          <button className="as-link" onClick={reveal}>
            {ends.map((id) => names.get(id) ?? `#${id}`).join(" → ") || t("workflow.title")}
          </button>{" "}
          {message} {action}
        </span>
      </p>
    );
  }

  return (
    <section className="problems" aria-label={t("problems.title")} aria-busy={checking}>
      {!problems.length && !slips.length && (
        <p className="muted">
          <Check size={14} /> {t(checked ? "problems.none" : "problems.checking")}
        </p>
      )}
      {slips.map(([id, { node, label }]) =>
        line(
          id,
          { level: "fault", node, message: t("problems.slip", { label }) },
          <button className="as-link" onClick={() => store.update((now) => withSlip(now, id))}>
            {t("problems.dropSlip")}
          </button>,
        ),
      )}
      {problems.slice(0, SHOWN).map((problem, index) => line(index, problem))}
      {firing && firing !== "on" && line("firing", { level: "warning", message: t(`firing.${firing}`) })}
    </section>
  );
}
