/** A question to a person, read and answered through Airflow's own routes, so that its rights and assignees apply. */
import { useMutation, useQuery, useQueryClient } from "@tanstack/react-query";
import { stringify } from "lossless-json";
import { useState } from "react";
import { useTranslation } from "react-i18next";

import { airflowTaskUrl, call, get } from "../api";
import { ParamFields } from "../dags/ParamFields";
import { type Typed, valuesOf } from "../dags/params";
import type { Param, Task } from "../types";
import { Failure, Pending } from "../ui/parts";

interface Field {
  value: unknown;
  description: string | null;
  schema: Partial<Omit<Param, "type">> & { type?: string | string[] };
}

interface Question {
  subject: string;
  body: string | null;
  options: string[];
  defaults: string[] | null;
  multiple: boolean;
  params: Record<string, Field>;
  assigned_users: { name: string }[];
  created_at: string;
  chosen_options: string[] | null;
}

function asParam({ value, description, schema }: Field): Param {
  const type = [schema.type ?? typeof (value ?? "")].flat();
  return { ...schema, type, default: value, description: description ?? undefined };
}

const mapFields = <Value,>(question: Question, convert: (field: Field) => Value) =>
  Object.fromEntries(Object.entries(question.params).map(([name, field]) => [name, convert(field)]));

export function Approval({ task, mayAnswer }: { task: Task; mayAnswer: boolean }) {
  const url = `${airflowTaskUrl(task)}/${task.mapIndex}/hitlDetails`;
  const { data, error } = useQuery({ ...get<Question>(url), refetchInterval: 3000, gcTime: 0 });
  return data ? (
    <Form key={data.created_at} url={url} question={data} mayAnswer={mayAnswer} />
  ) : (
    <Pending error={error} />
  );
}

function Form({ url, question, mayAnswer }: { url: string; question: Question; mayAnswer: boolean }) {
  const { t } = useTranslation("runs");
  const client = useQueryClient();
  const params = mapFields(question, asParam);
  const [typed, setTyped] = useState<Typed>({});
  const [ticked, setTicked] = useState(question.defaults ?? []);
  const answer = useMutation({
    mutationFn(chosen_options: string[]) {
      const params_input = { ...mapFields(question, (field) => field.value), ...valuesOf(params, typed) };
      // With the question's time, Airflow refuses the answer if the node has asked anew.
      return call(url, "PATCH", stringify({ chosen_options, params_input, request_created_at: question.created_at }));
    },
    onSettled: () => client.invalidateQueries(),
  });
  const label = (option: string) => (option === "Approve" || option === "Reject" ? t(`approval.${option}`) : option);
  const tick = (option: string, on: boolean) =>
    setTicked(question.options.filter((each) => (each === option ? on : ticked.includes(each))));
  const assignees = question.assigned_users.map((user) => user.name).join(", ");
  return (
    <fieldset className="approval" aria-label={t("approval.title")} disabled={answer.isPending}>
      <strong>{question.subject}</strong>
      {question.body && <p>{question.body}</p>}
      {assignees && <p className="muted">{t("approval.assignees", { names: assignees })}</p>}
      {question.chosen_options ? (
        <p>{t("approval.answered", { options: question.chosen_options.map(label).join(", ") })}</p>
      ) : !mayAnswer ? (
        <p className="muted">{t("approval.mayNot")}</p>
      ) : (
        <>
          <ParamFields params={params} typed={typed} onChange={setTyped} />
          <div className="row">
            {question.options.map((option) =>
              question.multiple ? (
                <label key={option} className="check">
                  <input
                    type="checkbox"
                    checked={ticked.includes(option)}
                    onChange={(event) => tick(option, event.target.checked)}
                  />
                  {label(option)}
                </label>
              ) : (
                <button key={option} onClick={() => answer.mutate([option])}>
                  {label(option)}
                </button>
              ),
            )}
            {question.multiple && (
              <button className="primary" disabled={!ticked.length} onClick={() => answer.mutate(ticked)}>
                {t("approval.send")}
              </button>
            )}
          </div>
        </>
      )}
      <Failure error={answer.error} />
    </fieldset>
  );
}
