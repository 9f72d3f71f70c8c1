import "@xyflow/react/dist/style.css";
import "./styles/base.css";
import "./styles/graph.css";
import "./styles/plots.css";

import { QueryClient, QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";

import { DagPage } from "./dags/DagPage";
import { WorkflowList } from "./dags/WorkflowList";
import { EditorPage } from "./editor/EditorPage";
import { useRoute } from "./navigation";
import { followAirflow } from "./preferences";

function App() {
  const route = useRoute();
  if (route.page === "editor") return <EditorPage key={`${route.file}/${route.dagId}`} {...route} />;
  return "dagId" in route ? <DagPage key={route.dagId} route={route} /> : <WorkflowList />;
}

// Airflow may be on a network with no internet, which the browser reports as being offline.
const defaults = { retry: false, networkMode: "always" } as const;
const client = new QueryClient({ defaultOptions: { queries: defaults, mutations: defaults } });

const root = createRoot(document.getElementById("root")!);
followAirflow(() =>
  root.render(
    <StrictMode>
      <QueryClientProvider client={client}>
        <App />
      </QueryClientProvider>
    </StrictMode>,
  ),
);
