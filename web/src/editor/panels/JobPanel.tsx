/** The job that a node runs. If others run it too, a change is for this node alone unless the user says otherwise. */
import { useQuery } from "@tanstack/react-query";
import { useMemo, useState } from "react";
import { useTranslation } from "react-i18next";

import { Failure } from "../../ui/parts";
import { BLANK_JOB, changeNode, findJob, giveJob, mayBeCopied } from "../edits";
import { AllFields } from "../forms/JsonBox";
import { Code, Labelled } from "../forms/parts";
import { SchemaForm } from "../forms/SchemaForm";
import { type Fields, fromText, idOf, numberOf, textOf, withFields } from "../json";
import { jobQuery } from "../server";
import { useEditor } from "../useEditor";
import type { WorkflowFile } from "../workflowFile";
import { jobKindOf, kindNames, withKind } from "./jobKinds";
import { type JobChoice, JobChoices } from "./Library";
import { Parameters } from "./Parameters";

const EXAMPLES: Record<string, string> = {
  shell: "echo hello",
  python: 'print("hello")',
  function: "my_module:my_function",
  operator: "airflow.providers.standard.operators.bash.BashOperator",
};

export function JobPanel({ node }: { node: Fields }) {
  const { t } = useTranslation("editor");
  const { file, edit, checked } = useEditor();
  const [nodeId, jobId] = [idOf(node.nodeId), idOf(node.jobId)];
  const [choosing, setChoosing] = useState(false);
  const own = findJob(file, jobId)?.job;
  const home = own ? undefined : checked?.borrowed[`job ${jobId}`]?.file;
  const { data, error } = useQuery({ ...jobQuery(home ?? "", jobId), enabled: Boolean(home) });
  const job = useMemo(() => own ?? (data && (fromText(data.text) as Fields)), [own, data]);

  function onChoose(choice: JobChoice) {
    const cleared = changeNode(file, nodeId, { nodeParams: undefined });
    edit({
      file:
        "copy" in choice
          ? giveJob(cleared, nodeId, choice.copy)
          : changeNode(cleared, nodeId, { jobId: numberOf(choice.id) }),
    });
    setChoosing(false);
  }

  return (
    <fieldset className="form" aria-label={t("job.title")}>
      <div className="row">
        <strong>{t("job.title")}</strong>
        <span className="gap" />
        <button className="as-link" onClick={() => onChoose({ copy: BLANK_JOB })}>
          {t("job.new")}
        </button>
        <button className="as-link" onClick={() => setChoosing(!choosing)}>
          {t(choosing ? "common:cancel" : "job.choose")}
        </button>
      </div>
      <Failure error={error} />
      {choosing ? (
        <JobChoices action={t("library.use")} onChoose={onChoose} />
      ) : (
        job && <JobFields {...{ node, job, home }} />
      )}
    </fieldset>
  );
}

function JobFields({ node, job, home }: { node: Fields; job: Fields; home?: string }) {
  const { t } = useTranslation("editor");
  const { file, edit, forms, problems: all, usesElsewhere } = useEditor();
  const [nodeId, jobId] = [idOf(node.nodeId), idOf(node.jobId)];
  const [forAll, setForAll] = useState(false);
  const [typedOwn, setTypedOwn] = useState(false);
  const kind = jobKindOf(job, forms);
  const problems = all.filter((problem) => problem.node === nodeId && problem.ofJob);
  const [nodes, files] = [file.usersOf(jobId).length - 1, usesElsewhere(jobId)];
  const shared = !home && Boolean(nodes || files);
  const inPlace = !home && (!shared || forAll);
  const unknown = files === undefined;
  const disabled = unknown || (!inPlace && !mayBeCopied(job));
  const hasOwn = textOf(node.nodeParams).trim() !== "";
  const showsOwn = hasOwn || (typedOwn && !forAll);

  const change = (changed: WorkflowFile, key?: string) => edit({ file: changed }, key && `${nodeId} job ${key}`);
  const withJob = (next: Fields, from = file) =>
    inPlace ? from.set(findJob(from, jobId)!.pointer, next) : giveJob(from, nodeId, next);
  const onJob = (next: unknown, key?: string) => change(withJob(next as Fields), key);
  const withoutOwn = () => changeNode(file, nodeId, { nodeParams: undefined });

  function onParameters(value: unknown, key?: string) {
    if (inPlace && !showsOwn) return onJob(withFields(job, { jobParams: value }), key);
    setTypedOwn(true);
    change(changeNode(file, nodeId, { nodeParams: value }), key);
  }

  function dropOwn() {
    setTypedOwn(false);
    change(withoutOwn());
  }

  const ofInfo = problems.filter(({ field }) => !field && (kind.info === "script" || kind.info === "name"));
  const infoLabel = t(kind.info === "script" ? "job.script" : `job.${kind.name}`);
  const onInfo = (processorInfo: string) => onJob({ ...job, processorInfo }, "info");
  return (
    <>
      {home && <p className="note">{t(mayBeCopied(job) ? "job.borrowed" : "job.onServer", { file: home })}</p>}
      {shared && (
        <div className="note" role="radiogroup" aria-label={t("job.scope")}>
          {t("job.shared", {
            users: [nodes && t("job.nodes", { count: nodes }), files && t("job.files", { count: files })]
              .filter(Boolean)
              .join(t("comma")),
          })}
          {[false, true].map((all) => (
            <label key={`${all}`} className="check">
              <input type="radio" checked={forAll === all} onChange={() => setForAll(all)} />
              {t(all ? "job.forAll" : "job.forThis")}
            </label>
          ))}
        </div>
      )}
      <Labelled label={t("job.kind")}>
        <select
          aria-label={t("job.kind")}
          disabled={disabled}
          value={kind.name}
          onChange={({ target }) => {
            setTypedOwn(false);
            change(withJob(withKind(job, target.value, forms), withoutOwn()));
          }}
        >
          {kindNames(forms).map((name) => (
            <option key={name} value={name}>
              {t(`kinds.${name}`, { defaultValue: name })}
            </option>
          ))}
        </select>
      </Labelled>
      {kind.info && (
        <Labelled label={infoLabel} problems={ofInfo}>
          {kind.info === "script" ? (
            <Code
              {...{ label: infoLabel, language: kind.name, example: EXAMPLES[kind.name], problems, disabled }}
              value={textOf(job.processorInfo)}
              onChange={onInfo}
            />
          ) : (
            <input
              aria-label={infoLabel}
              placeholder={EXAMPLES[kind.name]}
              spellCheck={false}
              disabled={disabled}
              value={textOf(job.processorInfo)}
              onChange={({ target }) => onInfo(target.value)}
            />
          )}
        </Labelled>
      )}
      {kind.language && (
        <Parameters
          key={kind.name}
          kind={kind}
          example={kind.info ? undefined : EXAMPLES[kind.name]}
          value={showsOwn ? node.nodeParams : job.jobParams}
          problems={problems.filter((problem) => !ofInfo.includes(problem))}
          disabled={unknown && !showsOwn}
          onChange={onParameters}
        />
      )}
      {showsOwn && (
        <p className={kind.language ? "muted small" : "note warning"}>
          {t(kind.language ? "job.ownParameters" : "faults.ignoredParams")}{" "}
          <button className="as-link" onClick={dropOwn}>
            {t(kind.language ? "job.useTheJobs" : "form.remove")}
          </button>
        </p>
      )}
      <SchemaForm
        id="job"
        shape={forms.job}
        value={job}
        groups={forms.groups}
        {...{ problems, disabled }}
        onChange={onJob}
      />
      <AllFields
        id="job"
        label={t("job.json")}
        fields={job}
        hides={(key) => key === "id"}
        disabled={disabled}
        onChange={onJob}
      />
    </>
  );
}
