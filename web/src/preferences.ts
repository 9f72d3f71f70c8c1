/** Airflow keeps the user's theme, time zone and language in local storage, which tells every frame about a change. */
import { setTimeZone } from "./format";
import { i18next, languageFor } from "./i18n";

/** Calls `draw` now, and after each change. */
export function followAirflow(draw: () => void) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const apply = () => {
    const chosen = localStorage.getItem("theme");
    const dark = chosen === "dark" || (chosen !== "light" && system.matches);
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    setTimeZone(localStorage.getItem("timezone")?.replaceAll('"', ""));
    document.documentElement.lang = languageFor(localStorage.getItem("i18nextLng") ?? navigator.language);
    void i18next.changeLanguage(document.documentElement.lang);
    document.title = i18next.t("workflows");
    draw();
  };
  addEventListener("storage", apply);
  system.addEventListener("change", apply);
  apply();
}
