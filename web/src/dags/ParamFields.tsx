/** A field for each parameter that a workflow declares. */
import type { Param } from "../types";

export type Typed = Record<string, string>;

const asText = (value: unknown) => (value == null ? "" : typeof value === "string" ? value : JSON.stringify(value));

/** Only the fields that were filled in. Text that is not JSON goes as typed, for the server to say what is wrong. */
export function valuesOf(params: Record<string, Param>, typed: Typed): Record<string, unknown> {
  const value = (name: string, text: string): unknown => {
    const choice = params[name]?.enum?.find((each) => asText(each) === text);
    if (choice !== undefined || params[name]?.type.includes("string")) return choice ?? text;
    try {
      return JSON.parse(text);
    } catch {
      return text;
    }
  };
  const filled = Object.entries(typed).filter(([, text]) => text !== "");
  return Object.fromEntries(filled.map(([name, text]) => [name, value(name, text)]));
}

interface Props {
  params: Record<string, Param>;
  typed: Typed;
  onChange: (typed: Typed) => void;
}

export function ParamFields({ params, typed, onChange }: Props) {
  return Object.entries(params).map(([name, param]) => {
    const choices = param.enum ?? (param.type.includes("boolean") ? [true, false] : undefined);
    const field = {
      value: typed[name] ?? asText(param.default),
      onChange: (event: { target: { value: string } }) => onChange({ ...typed, [name]: event.target.value }),
    };
    return (
      <label key={name}>
        {param.title ?? name}
        {choices ? (
          <select {...field}>
            {[...new Set([asText(param.default), ...choices.map(asText)])].map((choice) => (
              <option key={choice}>{choice}</option>
            ))}
          </select>
        ) : (
          <input type={param.format === "date" ? "date" : "text"} {...field} />
        )}
        {param.description && <small className="muted">{param.description}</small>}
      </label>
    );
  });
}
