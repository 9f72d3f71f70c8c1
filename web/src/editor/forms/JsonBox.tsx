/** Edits a value as JSON. Text that is not JSON stays in the document as a slip, which no save gets past. */
import { useState } from "react";
import { useTranslation } from "react-i18next";

import { withSlip } from "../document/document";
import { withChanges } from "../document/merge";
import { type Fields, fromText, isFields, same, toText, unpack, withFields } from "../json";
import { useEditor } from "../useEditor";
import { Code, Fold, Notes } from "./parts";

interface Props {
  /** Unique in its panel. */
  id: string;
  label: string;
  value: unknown;
  onChange: (value: unknown) => void;
  /** Whether it must be an object. */
  whole?: boolean;
  disabled?: boolean;
}

const written = (value: unknown) => (value === undefined ? "" : toText(value).trimEnd());

function useSlip(id: string) {
  const { document, store, file, selected } = useEditor();
  const node = selected.length === 1 ? selected[0] : undefined;
  const key = `${file.position} ${node ?? ""} ${id}`;
  return { key, node, store, slip: document.slips[key] };
}

export function JsonBox({ id, label, value, onChange, whole, disabled }: Props) {
  const { t } = useTranslation("editor");
  const { key, node, store, slip } = useSlip(id);
  const [typed, setTyped] = useState<string>();

  function onType(text: string) {
    const parsed = unpack(text);
    if (whole ? !isFields(parsed) : parsed === undefined && text.trim()) {
      return store.update((now) => withSlip(now, key, { text, label, node, before: slip?.before ?? written(value) }));
    }
    setTyped(text);
    store.update((now) => withSlip(now, key));
    // Other inputs may have changed the value while the text was not JSON.
    onChange(slip ? withChanges(value, slip.before ? fromText(slip.before) : undefined, parsed) : parsed);
  }

  const text = slip?.text ?? (typed !== undefined && same(unpack(typed), value) ? typed : written(value));
  return (
    <>
      <Code label={label} language="json" value={text} disabled={disabled} onChange={onType} />
      <Notes problems={slip ? [{ level: "fault", message: t(whole ? "form.notAnObject" : "form.notJson") }] : []} />
    </>
  );
}

interface AllProps extends Pick<Props, "id" | "label" | "disabled"> {
  fields: Fields;
  hides: (key: string) => boolean;
  onChange: (fields: Fields, key: string) => void;
}

/** Every field of an object, also those that have no input, apart from the ones that `hides` names. */
export function AllFields({ fields, hides, onChange, ...box }: AllProps) {
  const { slip } = useSlip(box.id);
  const shown = (all: Fields) => Object.fromEntries(Object.entries(all).filter(([key]) => !hides(key)));
  const cleared = Object.fromEntries(Object.keys(shown(fields)).map((key) => [key, undefined]));
  return (
    <Fold title={box.label} opens={Boolean(slip)}>
      <JsonBox
        {...box}
        whole
        value={shown(fields)}
        onChange={(typed) => onChange(withFields(fields, { ...cleared, ...shown(typed as Fields) }), box.id)}
      />
    </Fold>
  );
}
