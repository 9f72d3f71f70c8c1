/** Airflow keeps the chosen theme in local storage, which tells every frame of its origin about a change. */
export function followAirflowTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const apply = () => {
    const chosen = localStorage.getItem("theme");
    const dark = chosen === "dark" || (chosen !== "light" && system.matches);
    document.documentElement.dataset.theme = dark ? "dark" : "light";
  };
  addEventListener("storage", apply);
  system.addEventListener("change", apply);
  apply();
}
