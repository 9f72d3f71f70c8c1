/** How react-jsonschema-form lays our forms out. */
import type {
  ArrayFieldItemTemplateProps,
  ArrayFieldTemplateProps,
  FieldTemplateProps,
  ObjectFieldTemplateProps,
} from "@rjsf/utils";
import { Plus, X } from "lucide-react";
import { Fragment, use } from "react";
import { useTranslation } from "react-i18next";

import { Tool } from "../../ui/parts";
import { type Fields, same } from "../json";
import { FormContext } from "./context";
import { Fold, Notes } from "./parts";
import { type Shape, wordsOf } from "./shape";
import { toView } from "./view";

const ALWAYS_OPEN = ["name", "main", "flow", "schedule"];

const isSet = (shape: Shape, view: unknown) =>
  view !== undefined && !same(view, toView(shape, undefined)) && view !== String(shape.usual);

/** After the field that a group is named for come inputs, then what holds more fields, and switches last. */
const rankOf = ({ kind, type, group, name }: Shape) =>
  name?.endsWith(`.${group}`) ? -1 : kind === "flag" ? 2 : type !== "string" || kind === "json" ? 1 : 0;

function FieldTemplate({ id, schema, fieldPathId: { path }, children }: FieldTemplateProps) {
  const { i18n } = useTranslation();
  const { problems } = use(FormContext);
  const shape = schema as Shape;
  const { title, help } = wordsOf(shape, i18n.language);
  const own = path.length === 1 ? problems.filter(({ field }) => field === path[0]) : [];
  const named = typeof path.at(-1) === "string" && shape.name?.includes(".") && title;
  const headed = path[0] === shape.group; // Its group's heading names it.
  const labelled = shape.type === "string" && shape.kind !== "choices";
  return (
    <div
      className="field"
      data-kind={shape.code ? "code" : shape.kind}
      data-problem={own[0]?.level}
      {...(named && !labelled && { role: "group", "aria-label": title })}
    >
      {named && shape.kind !== "flag" && !headed && <label htmlFor={id}>{title}</label>}
      {children}
      {named && help && <small id={`${id}-help`}>{help}</small>}
      <Notes problems={own} />
    </div>
  );
}

function ObjectFieldTemplate({ schema, properties, formData, fieldPathId }: ObjectFieldTemplateProps) {
  const { t } = useTranslation("editor");
  const { groups, after, problems } = use(FormContext);
  const shapes = (schema as Shape).properties!;
  const view: Fields = formData ?? {};
  const applies = ({ when = {} }: Shape) =>
    Object.entries(when).every(([key, values]) => values.includes(String(view[key] || shapes[key]!.usual)));
  // A field that no longer applies stays while it has a value, so that the value can be taken out.
  const shown = properties
    .map(({ name, content }) => ({ name, content, shape: shapes[name]! }))
    .filter(({ name, shape }) => !shape.hidden && (applies(shape) || isSet(shape, view[name])));
  const list = (fields: typeof shown) => <div className="fields">{fields.map(({ content }) => content)}</div>;
  if (fieldPathId.path.length || !groups) return list(shown);

  return groups.map((group) => {
    const fields = shown.filter(({ shape }) => (shape.group ?? "more") === group);
    if (!fields.length) return null;
    const body = (
      <>
        {list(fields.toSorted((one, other) => rankOf(one.shape) - rankOf(other.shape)))}
        {after?.[group]}
      </>
    );
    if (ALWAYS_OPEN.includes(group)) return <Fragment key={group}>{body}</Fragment>;
    const used = group !== "more" && fields.some(({ name, shape }) => isSet(shape, view[name]));
    const faulty = problems.some(({ field }) => fields.some(({ name }) => name === field));
    return (
      <Fold key={group} title={t(`groups.${group}`)} opens={used || faulty}>
        {body}
      </Fold>
    );
  });
}

function ArrayFieldTemplate({ items, onAddClick, disabled }: ArrayFieldTemplateProps) {
  const { t } = useTranslation("editor");
  return (
    <div className="entries">
      {items}
      <button type="button" className="as-link" disabled={disabled} onClick={onAddClick}>
        <Plus size={13} /> {t("form.add")}
      </button>
    </div>
  );
}

function ArrayFieldItemTemplate({ children, buttonsProps, disabled }: ArrayFieldItemTemplateProps) {
  const { t } = useTranslation("editor");
  return (
    <div className="entry">
      {children}
      <Tool icon={X} label={t("form.remove")} disabled={disabled} onClick={buttonsProps.onRemoveItem} />
    </div>
  );
}

export const TEMPLATES = { FieldTemplate, ObjectFieldTemplate, ArrayFieldTemplate, ArrayFieldItemTemplate };
