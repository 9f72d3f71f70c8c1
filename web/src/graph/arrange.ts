import { i18next } from "../i18n";
import type { Layout, Shape } from "./model";

export const MAX_DRAWN = 3000;
const SECONDS = 30;

/** Lays a graph out off the main thread, since a thousand nodes take about a second. */
export function arrange(shape: Shape): Promise<Layout> {
  if (shape.nodes.length > MAX_DRAWN) {
    return Promise.reject(new Error(i18next.t("graph:tooLarge", { nodes: shape.nodes.length, most: MAX_DRAWN })));
  }
  const worker = new Worker(new URL("./layout.worker.ts", import.meta.url), { type: "module" });
  return new Promise<Layout>((resolve, reject) => {
    worker.onmessage = (event) => resolve(event.data);
    worker.onerror = (event) => reject(new Error(i18next.t("graph:notLaidOut", { cause: event.message })));
    setTimeout(() => reject(new Error(i18next.t("graph:tooSlow", { seconds: SECONDS }))), SECONDS * 1000);
    worker.postMessage(shape);
  }).finally(() => worker.terminate());
}
