import { useMutation } from "@tanstack/react-query";
import { Play } from "lucide-react";
import { useState } from "react";

import { asText } from "../format";
import { LOOKS } from "../graph/looks";
import type { Card } from "../graph/model";
import { Failure } from "../ui/parts";
import type { Outcomes } from "./drawing";
import { tryDraft } from "./server";
import type { Session } from "./session";

interface Props {
  session: Session;
  cards: Card[];
  outcomes?: Outcomes;
  onTried: (trial?: { text: string; outcomes: Outcomes }) => void;
}

export function Trial({ session: { path, position, text }, cards, outcomes, onTried }: Props) {
  const [context, setContext] = useState("");
  const [upstream, setUpstream] = useState("");
  const trial = useMutation({
    async mutationFn() {
      const { nodes } = await tryDraft(
        { path, position },
        { text, context: context || null, upstream: upstream || null },
      );
      return { text, outcomes: nodes };
    },
    onSettled: (tried) => onTried(tried),
  });
  return (
    <div className="form">
      <p className="muted">The decisions run against this context, and the canvas shows the path. No job runs.</p>
      <label>
        Sample context
        <textarea
          rows={5}
          spellCheck={false}
          placeholder='{"mode": "full"}'
          value={context}
          onChange={(event) => setContext(event.target.value)}
        />
      </label>
      <label>
        Sample results, by node name
        <textarea
          rows={2}
          spellCheck={false}
          placeholder='{"Count rows": 12}'
          value={upstream}
          onChange={(event) => setUpstream(event.target.value)}
        />
      </label>
      <button className="primary" disabled={trial.isPending} onClick={() => trial.mutate()}>
        <Play size={14} /> Try
      </button>
      <Failure error={trial.error} />
      {outcomes && (
        <table className="pairs" aria-label="Answers">
          <tbody>
            {cards
              .filter((card) => card.kind === "DECISION")
              .map(({ id, name, look }) => (
                <tr key={id}>
                  <th>{name}</th>
                  <td>{asText(outcomes[id]?.result) || LOOKS[look!].label}</td>
                </tr>
              ))}
          </tbody>
        </table>
      )}
    </div>
  );
}
