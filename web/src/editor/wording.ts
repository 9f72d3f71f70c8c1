/** The validator's messages, in the user's language and with the names that are on the screen. */
import { useCallback } from "react";
import { useTranslation } from "react-i18next";

import { findNode } from "./edits";
import { fieldsIn, type Forms, wordsOf } from "./forms/shape";
import { textOf } from "./json";
import type { PlacedProblem } from "./server";
import type { WorkflowFile } from "./workflowFile";

// Fields whose inputs are not part of a form.
const OWN_INPUTS = new Map([
  ["processorInfo", "job.function"],
  ["jobParams", "job.parameters"],
  ["nodeParams", "job.parameters"],
]);

export const nodeName = (file: WorkflowFile, id: string) => textOf(findNode(file, id)?.nodeName) || `#${id}`;

export function useWording(forms: Forms) {
  const { t, i18n } = useTranslation("editor");
  return useCallback(
    ({ message, code, values = {}, node, ofJob }: PlacedProblem, file: WorkflowFile): string => {
      const ofProcessors = forms.processors.flatMap(({ form }) => form ?? []);
      const searched = ofJob ? [forms.job, ...ofProcessors] : node ? [forms.node] : [forms.workflow, forms.daily];
      function labelOf(key: string) {
        const shape = searched.flatMap(fieldsIn).find(([name]) => name === key)?.[1];
        return shape ? wordsOf(shape, i18n.language).title : OWN_INPUTS.has(key) ? t(OWN_INPUTS.get(key)!) : undefined;
      }
      // An example in braces stays JSON.
      const labelled = (found: string, key?: string) => (key && labelOf(key) ? `“${labelOf(key)}”` : found);
      if (!code) return message.replace(/\{".*\}|"(\w+)"/g, labelled);
      const nodes = values.nodes?.split(" -> ").map((id) => (/^\d+$/.test(id) ? nodeName(file, id) : id));
      const field = values.field && (labelOf(values.field) ?? values.field);
      return t(`faults.${code}`, { replace: { ...values, field, nodes: nodes?.join(" → ") } });
    },
    [forms, t, i18n],
  );
}
