/** The side panel for what is selected: nodes, an edge, or else the workflow. */
import { Copy, Trash2 } from "lucide-react";
import { useTranslation } from "react-i18next";

import type { Card, Link } from "../../graph/model";
import { Tool } from "../../ui/parts";
import { copied, pasted } from "../clipboard";
import { edgeId, findNode, remove } from "../edits";
import { Notes } from "../forms/parts";
import { type Fields, idOf, isFields, textOf } from "../json";
import { useEditor } from "../useEditor";
import { kindOf } from "../workflowFile";
import { NodePanel } from "./NodePanel";
import { WorkflowPanel } from "./WorkflowPanel";

export function Properties({ cards, links }: { cards: Card[]; links: Link[] }) {
  const { t } = useTranslation("editor");
  const { file, edit, selected, select } = useEditor();
  const [id = "", ...others] = selected;
  const node = others.length ? undefined : findNode(file, id);
  const index = file.edges.findIndex((_, position) => edgeId(position) === id);
  const edge = others.length ? undefined : file.edges[index];
  const copy = copied(file, selected);
  const title = node
    ? `${t(`graph:kind.${kindOf(node)}`)} #${id}`
    : isFields(edge)
      ? t("edge.title")
      : others.length > 0 && t("selected", { number: selected.length });

  function onDuplicate() {
    const result = pasted(file, copy!)!;
    edit({ file: result.file });
    select(result.ids);
  }

  function onDelete() {
    edit({ file: remove(file, selected) });
    select([]);
  }

  return (
    <div className="form">
      <div className="row">
        <h2>{title || t("workflow.title")}</h2>
        <span className="gap" />
        {copy && <Tool icon={Copy} label={t("duplicate")} onClick={onDuplicate} />}
        {title && <Tool icon={Trash2} label={t("delete")} onClick={onDelete} />}
      </div>
      {node && <NodePanel node={node} />}
      {isFields(edge) && <EdgePanel {...{ edge, index, cards }} link={links.find((link) => link.id === id)} />}
      {!title && <WorkflowPanel />}
    </div>
  );
}

function EdgePanel({ edge, index, cards, link }: { edge: Fields; index: number; cards: Card[]; link?: Link }) {
  const { t } = useTranslation("editor");
  const { file, edit } = useEditor();
  const nameOf = (end: unknown) => cards.find((card) => card.id === idOf(end))?.name ?? `#${idOf(end)}`;
  const side = textOf(edge.property).trim().toLowerCase();
  const onSide = (property: string) =>
    edit({ file: file.withGraph({ edges: file.edges.with(index, { ...edge, property }) }) });
  return (
    <>
      <p>
        {nameOf(edge.from)} → {nameOf(edge.to)}
      </p>
      {link?.label && (
        <label>
          {t("edge.side")}
          <select value={side} onChange={({ target }) => onSide(target.value)}>
            {[...new Set(["true", "false", side])].map((each) => (
              <option key={each}>{each}</option>
            ))}
          </select>
        </label>
      )}
      <Notes problems={link?.problems ?? []} />
    </>
  );
}
