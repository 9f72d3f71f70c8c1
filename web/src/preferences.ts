/** Airflow keeps the user's theme and time zone in local storage, which tells every frame about a change. */
import { setTimeZone } from "./format";

/** Calls `draw` now, and after each change. */
export function followAirflow(draw: () => void) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const apply = () => {
    const chosen = localStorage.getItem("theme");
    const dark = chosen === "dark" || (chosen !== "light" && system.matches);
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    setTimeZone(localStorage.getItem("timezone")?.replaceAll('"', ""));
    draw();
  };
  addEventListener("storage", apply);
  system.addEventListener("change", apply);
  apply();
}
