import { defineConfig } from "vite";

export default defineConfig({
  // Relative addresses, so that the app works under any URL prefix.
  base: "./",
  logLevel: "warn",
  build: {
    outDir: "../powerdag_airflow/plugin/static",
    emptyOutDir: true,
    target: "chrome123",
    license: { fileName: "licenses.md" },
    chunkSizeWarningLimit: 700,
    rolldownOptions: { checks: { moduleLevelDirective: false } },
  },
});
