import { Plus } from "lucide-react";

import { Tool } from "../ui/parts";
import { addJob } from "./edits";
import { AllFields, type Binding, Check, Choice, Text } from "./fields";
import { idOf, nameOf, textOf } from "./json";
import { type Folder, jobIdsOf, type Listed } from "./server";
import { kindOf, type WorkflowFile } from "./workflowFile";

const PROCESSOR_TYPES = { 1: "BUILT_IN", 2: "SHELL", 3: "PYTHON", 4: "EXTERNAL", 100: "OPERATOR" };
const PROCESSORS: Record<string, { words: string; label: string; rows?: number; placeholder?: string }> = {
  SHELL: { words: "Shell script", label: "Script", rows: 4, placeholder: "echo hello" },
  PYTHON: { words: "Python script", label: "Script", rows: 4, placeholder: 'print("hello")' },
  BUILT_IN: {
    words: "Python function or Java processor",
    label: "Function or class",
    placeholder: "my_module:my_function",
  },
  OPERATOR: { words: "Airflow operator", label: "Operator class" },
};

interface Props extends Binding {
  file: WorkflowFile;
  folder: Folder;
  edit: (file: WorkflowFile, key?: string) => void;
}

const options = (listed: Listed[]) =>
  listed.flatMap(({ id, name, file }): [string, string][] => (id ? [[id, `${name || file} (${id})`]] : []));

export function Language({ label, inherited, ...bound }: Binding & { label: string; inherited: string }) {
  return (
    <Choice
      {...bound}
      name="language"
      label={label}
      current={textOf(bound.of.language).trim().toLowerCase()}
      options={[
        ["", inherited],
        ["groovy", "Groovy"],
        ["javascript", "JavaScript"],
        ["jmespath", "JMESPath"],
      ]}
    />
  );
}

export function NodeFields({ file, folder, edit, ...bound }: Props) {
  const kind = kindOf(bound.of);
  const target = { ...bound, name: "jobId", current: idOf(bound.of.jobId) };
  const own = file.jobs;
  const ownOptions = own.map(({ id, job }): [string, string] => [
    id,
    `${textOf(job.jobName) || "In this file"} (${id})`,
  ]);
  const used = own.find(({ id }) => id === target.current);
  return (
    <>
      <Text {...bound} name="nodeName" label="Name" />
      {kind === "DECISION" && (
        <>
          <Text {...bound} name="nodeParams" label="Script" rows={6} placeholder="context.get('mode') == 'full'" />
          <Language {...bound} label="Language" inherited="The workflow's" />
        </>
      )}
      {kind === "NESTED_WORKFLOW" && (
        <>
          <Choice {...target} label="Workflow to run" options={options(folder.workflows)} />
          <Check {...bound} name="isolateContext" label="Keep what it appends out of this run" usually={false} />
        </>
      )}
      {kind === "JOB" && (
        <>
          <Choice {...target} label="Job to run" options={[...ownOptions, ...options(folder.jobs), ...ownOptions]}>
            <Tool
              icon={Plus}
              label="New job"
              onClick={() => edit(addJob(file, idOf(bound.of.nodeId), jobIdsOf(folder)))}
            />
          </Choice>
          {used && (
            <JobFields
              key={used.id}
              of={used.job}
              onChange={(job, key) => edit(file.set(used.pointer, job), key && `job ${key}`)}
            />
          )}
          <Text {...bound} name="nodeParams" label="Parameters" rows={2} placeholder="The job's own, if blank" />
        </>
      )}
      <Check {...bound} name="enable" label="Enabled" usually />
      {kind !== "DECISION" && <Check {...bound} name="skipWhenFailed" label="Go on if it fails" usually={false} />}
      <AllFields {...bound} label="The node as JSON" hides={(key) => key === "nodeId"} />
    </>
  );
}

function JobFields(bound: Binding) {
  const type = nameOf(bound.of.processorType, PROCESSOR_TYPES);
  const { label, rows, placeholder } = PROCESSORS[type] ?? PROCESSORS.BUILT_IN!;
  return (
    <fieldset className="form">
      <Choice
        {...bound}
        name="processorType"
        label="Kind"
        current={type}
        options={Object.entries(PROCESSORS).map(([name, { words }]) => [name, words])}
      />
      <Text {...bound} name="processorInfo" label={label} rows={rows} placeholder={placeholder} required />
      <div className="pair">
        <Text {...bound} name="instanceRetryNum" label="Retries" placeholder="0" numeric />
        <Text {...bound} name="instanceTimeLimit" label="Time limit, ms" placeholder="None" numeric />
      </div>
      <AllFields {...bound} label="The job as JSON" hides={(key) => key === "id"} />
    </fieldset>
  );
}
