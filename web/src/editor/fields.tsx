/** Inputs for the fields of one object of the file. A field that is left blank is left out. */
import { type ReactNode, useState } from "react";

import { type Fields, flagOf, fromText, isFields, numberOf, textOf, toText } from "./json";

export interface Binding {
  of: Fields;
  /** `key` names the field, for undo. */
  onChange: (fields: Fields, key?: string) => void;
}

interface Props extends Binding {
  name: string;
  label: string;
}

function put({ of, name, onChange }: Props, value: unknown, typed = false) {
  const changed = { ...of, [name]: value };
  if (value === undefined) delete changed[name];
  onChange(changed, typed ? name : undefined);
}

export function Text(props: Props & { rows?: number; placeholder?: string; numeric?: boolean; required?: boolean }) {
  const { of, name, label, rows, placeholder, numeric, required } = props;
  const input = {
    value: textOf(of[name]),
    placeholder,
    spellCheck: false,
    onChange: ({ target: { value } }: { target: { value: string } }) =>
      put(props, value || required ? (numeric ? numberOf(value) : value) : undefined, true),
  };
  return (
    <label>
      {label}
      {rows ? <textarea rows={rows} {...input} /> : <input inputMode={numeric ? "numeric" : "text"} {...input} />}
    </label>
  );
}

export function Check(props: Props & { usually: boolean }) {
  const { of, name, label, usually } = props;
  return (
    <label className="check">
      <input
        type="checkbox"
        checked={flagOf(of[name], usually)}
        onChange={({ target: { checked } }) => put(props, checked === usually ? undefined : checked)}
      />
      {label}
    </label>
  );
}

/** `current` is the value as `options` spell it; one that they lack is offered too. */
export function Choice(
  props: Props & { current: string; options: [value: string, words: string][]; children?: ReactNode },
) {
  const { label, current, options, children } = props;
  const all = new Map(options);
  if (!all.has(current)) all.set(current, current || "Choose…");
  return (
    <div className="choice">
      <label>
        {label}
        <select
          aria-label={label}
          value={current}
          onChange={({ target: { value } }) => put(props, value ? numberOf(value) : undefined)}
        >
          {[...all].map(([value, words]) => (
            <option key={value} value={value}>
              {words}
            </option>
          ))}
        </select>
      </label>
      {children}
    </div>
  );
}

/** Every field, also those with no input of their own, apart from the ones that `hides` names. */
export function AllFields({
  of,
  onChange,
  label,
  hides,
}: Binding & { label: string; hides: (key: string) => boolean }) {
  const [typed, setTyped] = useState<{ text: string; error?: string }>();
  const part = (fields: Fields, hidden: boolean) =>
    Object.fromEntries(Object.entries(fields).filter(([key]) => hides(key) === hidden));

  function onType(text: string) {
    try {
      const fields = fromText(text);
      if (!isFields(fields)) throw new Error("It should be an object");
      const wanted = { ...part(fields, false), ...part(of, true) };
      const inOrder = Object.keys({ ...of, ...wanted }).filter((key) => key in wanted);
      onChange(Object.fromEntries(inOrder.map((key) => [key, wanted[key]])), "all fields");
      setTyped({ text });
    } catch (error) {
      setTyped({ text, error: (error as Error).message });
    }
  }

  return (
    <details>
      <summary>{label}</summary>
      <textarea
        aria-label={label}
        rows={10}
        spellCheck={false}
        value={typed?.text ?? toText(part(of, false))}
        onChange={(event) => onType(event.target.value)}
        onBlur={() => typed?.error || setTyped(undefined)}
      />
      {typed?.error && <p className="note fault">Not applied. {typed.error}</p>}
    </details>
  );
}
