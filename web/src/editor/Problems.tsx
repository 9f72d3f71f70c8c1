import { useReactFlow } from "@xyflow/react";
import { Check, TriangleAlert } from "lucide-react";

import { FIT } from "../graph/Canvas";
import { type Card, endsOf } from "../graph/model";
import { placeOf } from "./drawing";
import { edgeId } from "./edits";
import { idOf, isFields } from "./json";
import type { Draft } from "./useDraft";

const SHOWN = 100;

export function Problems({ draft, cards, onSelect }: { draft: Draft; cards: Card[]; onSelect: (id: string) => void }) {
  const flow = useReactFlow();
  const names = new Map(cards.map((card) => [card.id, card.name]));
  const nameOf = (id: string) => names.get(id) ?? `node ${id}`;
  const edges = draft.file.edges.map((edge) => isFields(edge) && endsOf({ from: idOf(edge.from), to: idOf(edge.to) }));
  return (
    <section className="problems" aria-label="Problems" aria-busy={draft.checking}>
      {!draft.problems.length && (
        <p className="muted">
          <Check size={14} /> {draft.checking && !draft.dagId ? "Checking…" : "No faults"}
        </p>
      )}
      {draft.problems.slice(0, SHOWN).map((problem, index) => {
        const { node, edge, level, message } = problem;
        const ends = edge ?? (node ? [node] : []);
        function reveal() {
          onSelect(node ?? edgeId(edges.indexOf(placeOf(problem)!)));
          const nodes = ends.filter((id) => names.has(id)).map((id) => ({ id }));
          void flow.fitView({ ...FIT, nodes, duration: 200 });
        }
        return (
          <p key={index} className={level}>
            <TriangleAlert size={14} aria-label={level} />
            <span>
              {ends.length > 0 && (
                <button className="as-link" onClick={reveal}>
                  {ends.map(nameOf).join(" → ")}
                </button>
              )}{" "}
              {message}
            </span>
          </p>
        );
      })}
    </section>
  );
}
