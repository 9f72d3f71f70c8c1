/** A field for each parameter that a workflow, or an approval, declares. */
import { useTranslation } from "react-i18next";

import type { Param } from "../types";
import { asTyped, noteOf, type Typed } from "./params";

interface Props {
  params: Record<string, Param>;
  typed: Typed;
  /** The values may come from elsewhere, so no field has to be filled in. */
  optional?: boolean;
  onChange: (typed: Typed) => void;
}

export function ParamFields({ params, typed, optional, onChange }: Props) {
  const { t } = useTranslation("runs");
  return Object.entries(params).map(([name, param]) => {
    const choices = param.enum ?? (param.type.includes("boolean") ? [true, false] : undefined);
    const usual = asTyped(param.default);
    const { text, note } = noteOf(param);
    const field = {
      value: typed[name] ?? usual,
      required: note === "required" && !optional,
      onChange: (event: { target: { value: string } }) => onChange({ ...typed, [name]: event.target.value }),
    };
    return (
      <label key={name}>
        {param.title ?? name}
        {choices ? (
          <select {...field}>
            {[...new Set([usual, ...choices.map(asTyped)])].map((choice) => (
              <option key={choice} value={choice}>
                {choice}
              </option>
            ))}
          </select>
        ) : (
          <input type={param.format === "date" ? "date" : "text"} placeholder={usual} {...field} />
        )}
        {param.description && (
          <small>
            {text}
            {note && t(`start.${note}`)}
          </small>
        )}
      </label>
    );
  });
}
