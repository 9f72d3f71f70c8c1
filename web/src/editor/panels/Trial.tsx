/** Runs the decisions against a sample. An answer is shown only for the very file and sample that gave it. */
import { useMutation } from "@tanstack/react-query";
import { Play } from "lucide-react";
import { useState } from "react";
import { useTranslation } from "react-i18next";

import { asText } from "../../format";
import type { Card } from "../../graph/model";
import { Failure } from "../../ui/parts";
import { Code, Labelled, Notes } from "../forms/parts";
import { isFields, objectsOf, same, textOf, unpack } from "../json";
import { tryDraft } from "../server";
import { useEditor } from "../useEditor";
import { kindOf } from "../workflowFile";

const BOXES = { context: '{"mode": "full"}', upstream: '{"Count rows": 12}' };

type Box = keyof typeof BOXES;

export function useTrial() {
  const { t } = useTranslation("editor");
  const { file, target } = useEditor();
  const [sample, setSample] = useState({ context: "", upstream: "" });
  const question = { ...sample, text: file.text };
  const { mutate, data, error, variables, isPending } = useMutation({
    async mutationFn({ text, context, upstream }: typeof question) {
      for (const box of Object.keys(BOXES) as Box[]) {
        if (sample[box].trim() && !isFields(unpack(sample[box]))) {
          throw new Error(t("trial.notAnObject", { label: t(`trial.${box}`), example: BOXES[box] }));
        }
      }
      return tryDraft(target, { text, context: context.trim() || null, upstream: upstream.trim() || null });
    },
  });
  const current = same(variables, question);
  return {
    ...{ sample, setSample, isPending },
    start: () => mutate(question),
    outcomes: current ? data?.nodes : undefined,
    error: current ? error : null,
  };
}

export function Trial({ trial, cards }: { trial: ReturnType<typeof useTrial>; cards: Card[] }) {
  const { t } = useTranslation("editor");
  const { file } = useEditor();
  const { sample, setSample, outcomes } = trial;
  // A misspelt key is no error to a script, which finds the true one absent.
  const scripts = objectsOf(file.nodes).flatMap((node) => (kindOf(node) === "DECISION" ? textOf(node.nodeParams) : []));
  const unread = Object.keys((outcomes && unpack(sample.context)) ?? {}).filter(
    (key) => !scripts.some((script) => script.includes(key)),
  );
  return (
    <div className="form">
      <p className="muted">{t("trial.about")}</p>
      {(Object.keys(BOXES) as Box[]).map((box) => (
        <Labelled key={box} label={t(`trial.${box}`)}>
          <Code
            label={t(`trial.${box}`)}
            language="json"
            example={BOXES[box]}
            value={sample[box]}
            onChange={(text) => setSample({ ...sample, [box]: text })}
          />
        </Labelled>
      ))}
      <button className="primary" disabled={trial.isPending} onClick={trial.start}>
        <Play size={14} /> {t("trial.try")}
      </button>
      <Failure error={trial.error} />
      <Notes problems={unread.map((key) => ({ level: "warning", message: t("trial.unread", { key }) }))} />
      {outcomes && (
        <table className="pairs" aria-label={t("trial.answers")}>
          <tbody>
            {cards
              .filter((card) => card.kind === "DECISION")
              .map(({ id, name, look }) => (
                <tr key={id}>
                  <th>{name}</th>
                  <td>{asText(outcomes[id]?.result) || t(`graph:look.${look}`)}</td>
                </tr>
              ))}
          </tbody>
        </table>
      )}
    </div>
  );
}
