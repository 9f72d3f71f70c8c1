import { useMutation, useQueryClient } from "@tanstack/react-query";
import { stringify } from "lossless-json";
import { Play } from "lucide-react";
import { useState } from "react";
import { useTranslation } from "react-i18next";

import { airflowDagUrl, call, dagUrl } from "../api";
import { go } from "../route";
import type { Dag } from "../types";
import { Dialog } from "../ui/Dialog";
import { ParamFields } from "./ParamFields";
import { type Typed, valuesOf } from "./params";

export function RunNow({ dag }: { dag: Dag }) {
  const { t } = useTranslation("runs");
  const [open, setOpen] = useState(false);
  return (
    <>
      <button className="primary" onClick={() => setOpen(true)}>
        <Play size={14} /> {t("start.now")}
      </button>
      {open && <Form dag={dag} onClose={() => setOpen(false)} />}
    </>
  );
}

/** The server refuses a run of a paused DAG. If it refuses this one for another reason, the schedule stays off. */
async function startRun({ outline: { dagId }, paused }: Dag, body?: string) {
  const start = () => call<{ runId: string }>(`${dagUrl(dagId)}/runs`, "POST", body);
  const setPaused = (is_paused: boolean) =>
    call(`${airflowDagUrl(dagId)}?update_mask=is_paused`, "PATCH", JSON.stringify({ is_paused }));
  if (!paused) return start();
  await setPaused(false);
  return start().catch(async (refusal) => {
    await setPaused(true);
    throw refusal;
  });
}

function Form({ dag, onClose }: { dag: Dag; onClose: () => void }) {
  const { t } = useTranslation("runs");
  const { dagId, name, params = {} } = dag.outline;
  const client = useQueryClient();
  const [text, setText] = useState("");
  const [typed, setTyped] = useState<Typed>({});
  const start = useMutation({
    mutationFn: () => startRun(dag, stringify({ initParams: text || null, params: valuesOf(params, typed) })),
    onSuccess({ runId }) {
      onClose();
      go({ page: "run", dagId, runId });
      void client.invalidateQueries({ queryKey: [dagUrl(dagId)] });
    },
  });
  return (
    <Dialog
      title={t("start.title", { name: name || dagId })}
      action={t(dag.paused ? "start.unpause" : "start.run")}
      state={start}
      onConfirm={start.mutate}
      onClose={onClose}
    >
      <ParamFields params={params} typed={typed} optional={text !== ""} onChange={setTyped} />
      <label>
        {t("initParams")}
        <textarea
          rows={4}
          value={text}
          placeholder='{"day": "2030-01-31"}'
          onChange={(event) => setText(event.target.value)}
        />
        <small>{t("start.initParams")}</small>
      </label>
      {dag.paused && <p className="note warning">{t("start.paused")}</p>}
    </Dialog>
  );
}
