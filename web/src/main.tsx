import "@xyflow/react/dist/style.css";
import "./styles/base.css";
import "./styles/graph.css";
import "./styles/plots.css";
import "./styles/run.css";
import "./styles/phone.css";

import { QueryClient, QueryClientProvider } from "@tanstack/react-query";
import { lazy, StrictMode, Suspense } from "react";
import { createRoot } from "react-dom/client";

import { DagPage } from "./dags/DagPage";
import { WorkflowList } from "./dags/WorkflowList";
import { useRoute } from "./navigation";
import { followAirflow } from "./preferences";
import { Pending } from "./ui/parts";

const EditorPage = lazy(() => import("./editor/EditorPage"));
import { Staleness } from "./ui/Staleness";
import { WorkersPage } from "./workers/WorkersPage";

function App() {
  const route = useRoute();
  if (route.page === "editor") {
    return (
      <Suspense fallback={<Pending error={null} />}>
        <EditorPage {...route} />
      </Suspense>
    );
  }
  if (route.page === "workers") return <WorkersPage route={route} />;
  return route.page === "list" ? <WorkflowList route={route} /> : <DagPage key={route.dagId} route={route} />;
}

// Airflow may be on a network with no internet, which the browser reports as being offline.
const defaults = { retry: false, networkMode: "always" } as const;
const client = new QueryClient({ defaultOptions: { queries: defaults, mutations: defaults } });

const root = createRoot(document.getElementById("root")!);
followAirflow(() =>
  root.render(
    <StrictMode>
      <QueryClientProvider client={client}>
        <Staleness />
        <App />
      </QueryClientProvider>
    </StrictMode>,
  ),
);
