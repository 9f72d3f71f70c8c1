/** A job's parameters: in its processor's form if that can show all of them, and otherwise as text. */
import { useState } from "react";
import { useTranslation } from "react-i18next";

import { Code, Labelled, Notes } from "../forms/parts";
import { SchemaForm } from "../forms/SchemaForm";
import type { Shape } from "../forms/shape";
import { keyIn } from "../forms/view";
import { isFields, textOf, toText, unpack } from "../json";
import type { PlacedProblem } from "../server";
import type { JobKind } from "./jobKinds";

interface Props {
  kind: JobKind;
  value: unknown;
  example?: string;
  problems: PlacedProblem[];
  disabled: boolean;
  onChange: (value: unknown, key?: string) => void;
}

function fits(form: Shape, value: unknown): boolean {
  if (!textOf(value).trim()) return true;
  const content = unpack(value);
  if (form.kind === "list") return Array.isArray(content);
  return isFields(content) && Object.keys(content).every((key) => !form.properties || keyIn(form.properties, key));
}

export function Parameters({ kind: { form, info, language }, value, example, problems, disabled, onChange }: Props) {
  const { t } = useTranslation("editor");
  const [asText, setAsText] = useState(false);
  const label = t(form || info ? "job.parameters" : "job.script");
  const inForm = form && !asText && fits(form, value);
  const general = problems.filter(({ field }) => !field);
  const text = typeof value === "string" || value == null ? textOf(value) : toText(value).trimEnd();

  function onText(typed: string) {
    setAsText(true);
    onChange(typed, "parameters");
  }

  return (
    <>
      {inForm ? (
        <>
          <SchemaForm
            id="parameters"
            shape={form}
            {...{ value, problems, disabled }}
            onChange={(next, key) => onChange(next ?? (form.kind === "list" ? [] : {}), key)}
          />
          <Notes problems={general} />
        </>
      ) : (
        <Labelled label={label} problems={general}>
          <Code {...{ label, example, problems, disabled }} language={language!} value={text} onChange={onText} />
        </Labelled>
      )}
      {form && fits(form, value) && (
        <button className="as-link small" onClick={() => setAsText(!asText)}>
          {t(inForm ? "job.asText" : "job.asForm")}
        </button>
      )}
    </>
  );
}
