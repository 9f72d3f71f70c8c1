/** The side panel for what is selected: a node, an edge, or else the workflow. */
import { Trash2 } from "lucide-react";

import { KINDS } from "../graph/CardNode";
import { Tool } from "../ui/parts";
import type { EditingProps } from "./EditorCanvas";
import { edgeId, findNode, remove, replaceNode } from "./edits";
import { AllFields, type Binding, Check, Choice, Text } from "./fields";
import { idOf, isFields, nameOf, textOf } from "./json";
import { NodeFields, Language } from "./NodeFields";
import { holdsGraph, kindOf, type WorkflowFile } from "./workflowFile";

export function Properties({ draft, folder, cards, links, selected, onSelect }: EditingProps) {
  const { file } = draft;
  const id = selected.length === 1 ? selected[0]! : "workflow";
  const edit = (next: WorkflowFile, key?: string) => draft.change({ file: next }, key && `${id} ${key}`);
  const node = findNode(file, id);
  const index = file.edges.findIndex((_, position) => edgeId(position) === id);
  const edge = file.edges[index];
  const title = node ? `${KINDS[kindOf(node)].label} node ${id}` : isFields(edge) ? "Edge" : undefined;
  const problems = [...cards, ...links].find((each) => each.id === id)?.problems ?? [];
  const cardName = (end: unknown) => cards.find((card) => card.id === idOf(end))?.name ?? `node ${idOf(end)}`;
  function onDelete() {
    edit(remove(file, [id]));
    onSelect([]);
  }
  return (
    <div key={id} className="form">
      <div className="row">
        <h2>{title ?? "Workflow"}</h2>
        <span className="gap" />
        {title && <Tool icon={Trash2} label="Delete" onClick={onDelete} />}
      </div>
      {node ? (
        <NodeFields
          of={node}
          onChange={(next, key) => edit(replaceNode(file, id, next), key)}
          file={file}
          folder={folder}
          edit={edit}
        />
      ) : isFields(edge) ? (
        <>
          <p>
            {cardName(edge.from)} → {cardName(edge.to)}
          </p>
          {links.find((link) => link.id === id)?.label && (
            <Choice
              of={edge}
              onChange={(next) => edit(file.withGraph({ edges: file.edges.with(index, next) }))}
              name="property"
              label="Taken when the decision is"
              current={textOf(edge.property).trim().toLowerCase()}
              options={[
                ["true", "true"],
                ["false", "false"],
              ]}
            />
          )}
        </>
      ) : (
        <WorkflowFields of={file.workflow} onChange={(next, key) => edit(file.withWorkflow(next), key)} />
      )}
      {problems.map(({ level, message }, position) => (
        <p key={position} className={`note ${level}`}>
          {message}
        </p>
      ))}
    </div>
  );
}

function WorkflowFields(bound: Binding) {
  const schedule = nameOf(bound.of.timeExpressionType, { 1: "API", 2: "CRON", 11: "DAILY_TIME_INTERVAL" });
  return (
    <>
      <Text {...bound} name="wfName" label="Name" />
      <Text {...bound} name="wfDescription" label="Description" />
      <Text {...bound} name="id" label="Id, by which nested nodes call it" numeric />
      <Choice
        {...bound}
        name="timeExpressionType"
        label="Schedule"
        current={schedule}
        options={[
          ["API", "None"],
          ["CRON", "Quartz cron"],
          ["DAILY_TIME_INTERVAL", "Daily time interval"],
        ]}
      />
      {schedule !== "API" && (
        <>
          <Text
            {...bound}
            name="timeExpression"
            label="Expression"
            placeholder={schedule === "CRON" ? "0 30 2 * * ?" : ""}
          />
          <Text {...bound} name="timezone" label="Time zone" placeholder="Asia/Shanghai" />
          <Check {...bound} name="enable" label="The schedule is on" usually />
        </>
      )}
      <Text {...bound} name="maxWfInstanceNum" label="Runs in parallel, at most" placeholder="1" numeric />
      <Language {...bound} label="Language of decisions" inherited="The folder's, or Groovy" />
      <Choice
        {...bound}
        name="execution"
        label="Runs as"
        current={textOf(bound.of.execution)}
        options={[
          ["", "The folder's choice, or tasks"],
          ["tasks", "A task for each node"],
          ["fused", "One task for all"],
        ]}
      />
      <AllFields {...bound} label="The workflow as JSON" hides={holdsGraph} />
    </>
  );
}
