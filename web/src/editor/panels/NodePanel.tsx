import { useState } from "react";
import { useTranslation } from "react-i18next";

import { changeNode, replaceNode } from "../edits";
import { AllFields } from "../forms/JsonBox";
import { Code, Labelled } from "../forms/parts";
import { SchemaForm } from "../forms/SchemaForm";
import { type Fields, idOf, numberOf, textOf } from "../json";
import { useEditor } from "../useEditor";
import { kindOf } from "../workflowFile";
import { JobPanel } from "./JobPanel";
import { WorkflowChoices } from "./Library";

const EXAMPLES: Record<string, string> = {
  groovy: "context.mode == 'full'",
  javascript: "context.mode === 'full'",
  jmespath: "context.mode == 'full'",
};

export function NodePanel({ node }: { node: Fields }) {
  const { t } = useTranslation("editor");
  const { file, edit, forms, problems } = useEditor();
  const [id, kind] = [idOf(node.nodeId), kindOf(node)];
  const own = problems.filter((problem) => problem.node === id && !problem.ofJob);
  const onChange = (next: unknown, key?: string) =>
    edit({ file: replaceNode(file, id, next as Fields) }, key && `${id} ${key}`);
  const form = { id: "node", shape: forms.node, value: node, problems: own, onChange };
  const language = textOf(node.language || file.workflow.language || "groovy")
    .trim()
    .toLowerCase();
  const ofScript = own.filter(({ field, line, code }) => !field && (line || code === "blank"));
  return (
    <>
      <SchemaForm {...form} groups={forms.groups.slice(0, 1)} />
      {kind === "JOB" && <JobPanel node={node} />}
      {kind === "NESTED_WORKFLOW" && <Child node={node} />}
      {kind === "DECISION" && (
        <Labelled label={t("job.script")} problems={ofScript}>
          <Code
            label={t("job.script")}
            language={language}
            example={EXAMPLES[language]}
            value={textOf(node.nodeParams)}
            problems={ofScript}
            onChange={(nodeParams) => onChange({ ...node, nodeParams }, "script")}
          />
        </Labelled>
      )}
      <SchemaForm {...form} groups={forms.groups.slice(1)} />
      <AllFields id="node" label={t("node.json")} fields={node} hides={(key) => key === "nodeId"} onChange={onChange} />
    </>
  );
}

function Child({ node }: { node: Fields }) {
  const { t } = useTranslation("editor");
  const { file, edit, checked } = useEditor();
  const id = idOf(node.jobId);
  const [choosing, setChoosing] = useState(!id);
  const sibling = file.workflows.find(({ workflow }) => idOf(workflow.id) === id)?.workflow;
  const other = checked?.borrowed[`workflow ${id}`];
  function onChoose(chosen: string) {
    edit({ file: changeNode(file, idOf(node.nodeId), { jobId: numberOf(chosen) }) });
    setChoosing(false);
  }
  return (
    <fieldset className="form" aria-label={t("node.child")}>
      <div className="row">
        <strong>{id ? textOf(sibling?.wfName ?? (other?.name || other?.dagId)) || id : t("node.child")}</strong>
        <span className="gap" />
        {id && (
          <button className="as-link" onClick={() => setChoosing(!choosing)}>
            {t(choosing ? "common:cancel" : "node.otherChild")}
          </button>
        )}
      </div>
      {choosing && <WorkflowChoices action={t("library.use")} onChoose={onChoose} />}
    </fieldset>
  );
}
