/** Whether and when the schedule will fire. The file alone does not say: Airflow may have paused its DAG. */
import { useMutation, useQuery } from "@tanstack/react-query";
import { useTranslation } from "react-i18next";

import { airflowDagUrl, call } from "../../api";
import { Failure } from "../../ui/parts";
import { unlessMissing } from "../server";
import { useEditor } from "../useEditor";

type Firing = "on" | "off" | "never" | "paused" | "startsPaused";

function useDag() {
  const { checked } = useEditor();
  const url = airflowDagUrl(checked?.dagId ?? "");
  const dag = useQuery({
    queryKey: ["paused", url],
    queryFn: async () => (await call<{ is_paused: boolean }>(url).catch(unlessMissing)) ?? null,
    enabled: Boolean(checked?.schedule?.enabled),
    refetchInterval: 5000,
  });
  return { url, dag };
}

/** Undefined if there is no schedule, or while it is not known. */
export function useFiring(): Firing | undefined {
  const schedule = useEditor().checked?.schedule;
  const { data: dag } = useDag().dag;
  if (!schedule) return undefined;
  if (!schedule.enabled) return "off";
  if (!schedule.times.length) return "never";
  if (dag === undefined) return undefined;
  return dag?.is_paused ? "paused" : !dag && schedule.startsPaused ? "startsPaused" : "on";
}

export function Schedule() {
  const { t } = useTranslation("editor");
  const schedule = useEditor().checked?.schedule;
  const [firing, { url, dag }] = [useFiring(), useDag()];
  const unpause = useMutation({
    mutationFn: () => call(`${url}?update_mask=is_paused`, "PATCH", JSON.stringify({ is_paused: false })),
    onSuccess: () => dag.refetch(),
  });
  if (!schedule) return null;
  return (
    <section className="firing" aria-label={t("firing.title")}>
      {firing && firing !== "on" && (
        <p className="note warning">
          {t(`firing.${firing}`)}{" "}
          {firing === "paused" && (
            <button className="as-link" onClick={() => unpause.mutate()}>
              {t("firing.unpause")}
            </button>
          )}
        </p>
      )}
      <Failure error={unpause.error} />
      {schedule.times.length > 0 && (
        <>
          <h3>{t(firing === "on" ? "firing.next" : "firing.wouldBe", { zone: schedule.zone })}</h3>
          <ul>
            {schedule.times.map((time) => (
              <li key={time}>{time.slice(0, 19).replace("T", " ")}</li>
            ))}
          </ul>
        </>
      )}
    </section>
  );
}
