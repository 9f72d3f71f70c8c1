import { useMutation, useQueryClient } from "@tanstack/react-query";
import { Play } from "lucide-react";
import { useState } from "react";

import { airflowDagUrl, call, dagUrl } from "../api";
import { go } from "../route";
import type { Dag } from "../types";
import { Dialog } from "../ui/Dialog";
import { ParamFields, type Typed, valuesOf } from "./ParamFields";

export function RunNow({ dag }: { dag: Dag }) {
  const { dagId, name, params = {} } = dag.outline;
  const client = useQueryClient();
  const [open, setOpen] = useState(false);
  const [text, setText] = useState("");
  const [typed, setTyped] = useState<Typed>({});

  const start = useMutation({
    async mutationFn() {
      if (dag.paused) {
        await call(`${airflowDagUrl(dagId)}?update_mask=is_paused`, "PATCH", JSON.stringify({ is_paused: false }));
      }
      const body = JSON.stringify({ initParams: text || null, params: valuesOf(params, typed) });
      return call<{ runId: string }>(`${dagUrl(dagId)}/runs`, "POST", body);
    },
    onSuccess({ runId }) {
      setOpen(false);
      go({ page: "run", dagId, runId });
      void client.invalidateQueries({ queryKey: [dagUrl(dagId)] });
    },
  });
  return (
    <>
      <button className="primary" onClick={() => setOpen(true)}>
        <Play size={14} /> Run now
      </button>
      {open && (
        <Dialog
          title={`Run ${name || dagId}`}
          action={dag.paused ? "Unpause and run" : "Run"}
          state={start}
          onConfirm={start.mutate}
          onClose={() => setOpen(false)}
        >
          <ParamFields params={params} typed={typed} onChange={setTyped} />
          <label>
            Init params
            <textarea
              rows={5}
              value={text}
              placeholder='{"day": "2030-01-31"}'
              onChange={(event) => setText(event.target.value)}
            />
          </label>
          <p className="muted">A JSON object becomes the context. Other text is stored under the key initParams.</p>
          {dag.paused && <p className="note warning">The DAG is paused. Unpausing it also starts its schedule.</p>}
        </Dialog>
      )}
    </>
  );
}
