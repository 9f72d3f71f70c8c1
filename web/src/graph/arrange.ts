import type { Layout, Shape } from "./model";

export const MAX_DRAWN = 3000;
const SECONDS = 30;

/** Lays a graph out off the main thread, since a thousand nodes take about a second. */
export function arrange(shape: Shape): Promise<Layout> {
  if (shape.nodes.length > MAX_DRAWN) {
    return Promise.reject(new Error(`This graph has ${shape.nodes.length} nodes; at most ${MAX_DRAWN} are drawn.`));
  }
  const worker = new Worker(new URL("./layout.worker.ts", import.meta.url), { type: "module" });
  return new Promise<Layout>((resolve, reject) => {
    worker.onmessage = (event) => resolve(event.data);
    worker.onerror = (event) => reject(new Error(`The graph could not be laid out: ${event.message}`));
    setTimeout(() => reject(new Error(`The graph could not be laid out in ${SECONDS} seconds.`)), SECONDS * 1000);
    worker.postMessage(shape);
  }).finally(() => worker.terminate());
}
