import { useQuery } from "@tanstack/react-query";

import { get, runUrl } from "../api";
import { query, type RunRoute } from "../route";
import { isLive, type RunView } from "../types";

/** The address of one level of one run. */
export type Place = RunRoute & { runId: string };

export const useView = ({ dagId, runId, path }: Place) =>
  useQuery({
    ...get<RunView>(`${runUrl(dagId, runId)}/view${query({ path })}`),
    refetchInterval: ({ state }) => (isLive(state.data?.topStatus) || isLive(state.data?.report.status) ? 1000 : 3000),
  });

/** Another level of the same run, with nothing selected. */
export const levelAt = ({ dagId, runId }: Place, path: string): Place => ({ page: "run", dagId, runId, path });
