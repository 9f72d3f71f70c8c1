import { useMemo } from "react";
import { useTranslation } from "react-i18next";

import { AllFields } from "../forms/JsonBox";
import { SchemaForm } from "../forms/SchemaForm";
import { toView } from "../forms/view";
import { type Fields, nameOf, withFields } from "../json";
import { useEditor } from "../useEditor";
import { holdsGraph } from "../workflowFile";
import { Schedule } from "./Schedule";

const SWITCH = { 1: "ENABLE" };

export function WorkflowPanel() {
  const { t } = useTranslation("editor");
  const { file, edit, forms, problems } = useEditor();
  const { workflow } = file;
  const fields = forms.workflow.properties!;
  const scheduleOf = ({ timeExpressionType }: Fields) => toView(fields.timeExpressionType!, timeExpressionType);
  const daily = scheduleOf(workflow) === "DAILY_TIME_INTERVAL";
  const shape = useMemo(() => {
    const timeExpression = { ...forms.daily, group: "schedule" };
    return daily ? { ...forms.workflow, properties: { ...fields, timeExpression } } : forms.workflow;
  }, [forms, fields, daily]);
  // PowerJob's "status" is a second switch of the schedule. The form has one for both.
  const offByStatus = nameOf(workflow.status, SWITCH) !== "ENABLE";
  const shown = useMemo(() => (offByStatus ? { ...workflow, enable: false } : workflow), [workflow, offByStatus]);
  const onChange = (next: Fields, key?: string) => edit({ file: file.withWorkflow(next) }, key);

  function onForm(value: unknown, key?: string) {
    let next = value as Fields;
    if (offByStatus)
      next = withFields(next, next.enable === false ? { enable: workflow.enable } : { status: undefined });
    // One kind's expression means nothing to another.
    if (scheduleOf(next) !== scheduleOf(workflow) && (daily || scheduleOf(next) !== "CRON")) {
      next = withFields(next, { timeExpression: undefined });
    }
    onChange(next, key);
  }

  return (
    <>
      <SchemaForm
        id="workflow"
        shape={shape}
        value={shown}
        groups={forms.groups}
        after={{ schedule: <Schedule /> }}
        problems={problems.filter(({ node, edge }) => !node && !edge)}
        onChange={onForm}
      />
      <AllFields
        id="workflow"
        label={t("workflow.json")}
        fields={workflow}
        hides={(key) => holdsGraph(key) || key === "jobs"}
        onChange={onChange}
      />
    </>
  );
}
