/** The input for one value of a form. */
import type { FieldProps } from "@rjsf/utils";
import { type ComponentProps, use, useState } from "react";
import { useTranslation } from "react-i18next";

import { moment, time } from "../../format";
import { fromText, toText } from "../json";
import { FormContext } from "./context";
import { JsonBox } from "./JsonBox";
import { Code } from "./parts";
import { type Shape, wordsOf } from "./shape";

type TextProps = Omit<ComponentProps<"input">, "value" | "onChange"> & {
  value: string;
  onChange: (text: string) => void;
  /** Whether it tells of a change only once it is left. */
  late?: boolean;
};

/** Shows what is typed until it is left, although the file may hold that in another way. */
function Text({ value, onChange, late, ...rest }: TextProps) {
  const [typed, setTyped] = useState<string>();
  return (
    <input
      {...rest}
      spellCheck={false}
      value={typed ?? value}
      onChange={({ target }) => {
        setTyped(target.value);
        if (!late) onChange(target.value);
      }}
      onBlur={() => {
        if (late && typed !== undefined) onChange(typed);
        setTyped(undefined);
      }}
    />
  );
}

const shownMoment = (millis: string) => (+millis > 0 && +millis < 2.5e14 ? time(new Date(+millis).toJSON()) : "");

function millisOf(shown: string): string {
  const [day = "", clock = ""] = shown.split("T");
  const at = moment(day, clock);
  return at ? String(Date.parse(at)) : "";
}

export function Leaf({ schema, formData, fieldPathId, name, disabled, onChange }: FieldProps) {
  const { t, i18n } = useTranslation("editor");
  const place = use(FormContext);
  const shape = schema as Shape;
  const { $id: id, path } = fieldPathId;
  const value: string = formData ?? "";
  const usual = shape.usual === undefined ? "" : String(shape.usual);
  const label = wordsOf(shape, i18n.language).title || t(shape.kind === "key" ? "form.key" : "form.value");
  const change = (text: string) => onChange(text, path, undefined, id);
  const common = { id, disabled, "aria-label": label, "aria-describedby": `${id}-help` };
  const wordFor = (option: string) => t(`options.${name}.${option}`, { defaultValue: option });
  const optionsWith = (given: string[]) => [...new Set([...shape.options!, ...given])].filter(Boolean);

  if (shape.code) {
    const problems = place.problems.filter(({ field }) => field === path[0]);
    return <Code {...{ label, value, problems, disabled }} language={shape.code} onChange={change} />;
  }
  switch (shape.kind) {
    case "flag":
      return (
        <label className="check">
          <input
            {...common}
            type="checkbox"
            checked={(value || usual) === "true"}
            onChange={({ target }) => change(String(target.checked))}
          />
          {label}
        </label>
      );
    case "choice":
      return (
        <select {...common} value={value || usual} onChange={({ target }) => change(target.value)}>
          {!usual && <option value="">{t("form.unset")}</option>}
          {optionsWith([value]).map((option) => (
            <option key={option} value={option}>
              {wordFor(option)}
            </option>
          ))}
        </select>
      );
    case "choices": {
      const chosen = (value || usual).split(",");
      const toggled = (option: string) =>
        optionsWith(chosen).filter((each) => chosen.includes(each) !== (each === option));
      return (
        <div className="row">
          {optionsWith(chosen).map((option) => (
            <label key={option} className="check">
              <input
                type="checkbox"
                disabled={disabled}
                checked={chosen.includes(option)}
                onChange={() => change(toggled(option).join())}
              />
              {wordFor(option)}
            </label>
          ))}
        </div>
      );
    }
    case "json":
      return (
        <JsonBox
          id={[place.id, ...path].join(".")}
          {...{ label, disabled }}
          value={value ? fromText(value) : undefined}
          onChange={(parsed) => change(parsed === undefined ? "" : toText(parsed))}
        />
      );
    case "moment":
      return (
        <Text
          {...common}
          type="datetime-local"
          step={1}
          value={shownMoment(value).replace(" ", "T")}
          onChange={(shown) => change(millisOf(shown))}
        />
      );
    case "zone":
      return (
        <>
          <Text {...common} list={`${id}-zones`} value={value} onChange={change} />
          <datalist id={`${id}-zones`}>
            {["UTC", ...Intl.supportedValuesOf("timeZone")].map((zone) => (
              <option key={zone} value={zone} />
            ))}
          </datalist>
        </>
      );
    default:
      return (
        <Text
          {...common}
          inputMode={shape.kind === "number" ? "decimal" : "text"}
          placeholder={shape.example ?? (shape.title ? usual : label)}
          // A key that is half typed may be that of another row.
          late={shape.kind === "key"}
          value={value}
          onChange={change}
        />
      );
  }
}
