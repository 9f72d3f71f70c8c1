/** The jobs and workflows that a node can run: this file's as they stand in the editor, then the folder's. */
import { useMutation, useQueryClient } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { useTranslation } from "react-i18next";

import { Failure, Tabs } from "../../ui/parts";
import { jobTitle } from "../drawing";
import { addNode, findJob, giveJob, nextNodeId } from "../edits";
import { type Fields, fromText, idOf, numberOf, textOf } from "../json";
import { jobQuery, type Listed } from "../server";
import { useEditor } from "../useEditor";
import { Results, useSearch } from "./Search";

/** A job to run as it is, or one to run a copy of. */
export type JobChoice = { id: string } | { copy: Fields };

const KINDS = ["job", "workflow"] as const;
const OWN_SHOWN = 30;
const NAMED = 4;

interface RowProps {
  title: string;
  place: string;
  users: string[];
  uses: number;
  children: ReactNode;
}

function Row({ title, place, users, uses, children }: RowProps) {
  const { t } = useTranslation("editor");
  const names = [...users.slice(0, NAMED), ...(uses > Math.min(users.length, NAMED) ? ["…"] : [])].join(t("comma"));
  return (
    <li aria-label={title}>
      <div className="row">
        <strong title={title}>{title}</strong>
        {children}
      </div>
      <small>{place}</small>
      <small>{uses ? t("library.usedBy", { uses, names }) : t("library.unused")}</small>
    </li>
  );
}

const rowOf = ({ id, name, file, runs, dagId, uses, usedBy }: Listed) => ({
  title: jobTitle(name, runs ?? dagId),
  place: id ? `${file} · id ${id}` : file,
  users: usedBy.map((user) => user.name || user.dagId!),
  uses,
});

export function JobChoices({ action, onChoose }: { action: string; onChoose: (job: JobChoice, name: string) => void }) {
  const { t } = useTranslation("editor");
  const { document, file, edit, usesElsewhere } = useEditor();
  const search = useSearch("job");
  const client = useQueryClient();
  const copy = useMutation({ mutationFn: (job: Listed) => client.fetchQuery(jobQuery(job.file, job.id!)) });

  const own = file.jobs.filter(({ id, job }) => search.matches(id, textOf(job.jobName), textOf(job.processorInfo)));
  const ownRows = own.slice(0, OWN_SHOWN).map(({ id, job, pointer }) => {
    const title = jobTitle(job.jobName, job.processorInfo) || id;
    const nodes = file.usersOf(id).map((node) => textOf(node.nodeName) || `#${idOf(node.nodeId)}`);
    const files = usesElsewhere(id);
    const users = [...nodes, ...(files ? [t("job.files", { count: files })] : [])];
    return (
      <Row
        key={pointer.join()}
        title={title}
        place={t("library.here")}
        users={users}
        uses={nodes.length + (files ?? 0)}
      >
        {!nodes.length && files === 0 && (
          <button onClick={() => edit({ file: file.withoutJob(id) })}>{t("delete")}</button>
        )}
        <button onClick={() => onChoose({ id }, textOf(job.jobName))}>{action}</button>
      </Row>
    );
  });
  const otherRows = search.found
    .filter((job) => job.id && job.file !== document.stored?.path)
    .map((job, index) => {
      const nameable = job.unique && !findJob(file, job.id!);
      const onCopy = ({ text }: { text: string }) => onChoose({ copy: fromText(text) as Fields }, job.name);
      return (
        <Row key={index} {...rowOf(job)}>
          <button title={t("library.copyHint")} onClick={() => copy.mutate(job, { onSuccess: onCopy })}>
            {t("library.copy")}
          </button>
          <button
            disabled={!nameable}
            title={nameable ? undefined : t("library.ambiguous")}
            onClick={() => onChoose({ id: job.id! }, job.name)}
          >
            {action}
          </button>
        </Row>
      );
    });
  return (
    <>
      <Failure error={copy.error} />
      <Results search={search}>{[...ownRows, ...otherRows]}</Results>
    </>
  );
}

export function WorkflowChoices({
  action,
  onChoose,
}: {
  action: string;
  onChoose: (id: string, name: string) => void;
}) {
  const { t } = useTranslation("editor");
  const { document, checked } = useEditor();
  const search = useSearch("workflow");
  const rows = search.found
    .filter(({ dagId }) => dagId !== checked?.dagId)
    .map((each, index) => {
      const nameable = each.id && (each.unique || each.file === document.stored?.path);
      return (
        <Row key={index} {...rowOf(each)}>
          <button
            disabled={!nameable}
            title={nameable ? undefined : t(each.id ? "library.ambiguous" : "library.noId")}
            onClick={() => onChoose(each.id!, each.name)}
          >
            {action}
          </button>
        </Row>
      );
    });
  return <Results search={search}>{rows}</Results>;
}

export function Library() {
  const { t } = useTranslation("editor");
  const { file, edit, select } = useEditor();
  const [kind, setKind] = useState<(typeof KINDS)[number]>("job");

  function add(choice: JobChoice, name: string) {
    const [id, type] = [nextNodeId(file), kind === "job" ? "JOB" : "NESTED_WORKFLOW"] as const;
    const fields = {
      nodeName: name || `${t(`graph:kind.${type}`)} ${id}`,
      jobId: numberOf("id" in choice ? choice.id : "0"),
    };
    const added = addNode(file, type, fields);
    edit({ file: "copy" in choice ? giveJob(added, id, choice.copy) : added });
    select([id]);
  }

  return (
    <div className="form">
      <Tabs names={KINDS} label={(name) => t(`library.${name}s`)} current={kind} onChange={setKind} />
      {kind === "job" ? (
        <JobChoices action={t("form.add")} onChoose={add} />
      ) : (
        <WorkflowChoices action={t("form.add")} onChoose={(id, name) => add({ id }, name)} />
      )}
    </div>
  );
}
