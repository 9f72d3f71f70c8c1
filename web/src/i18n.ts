/** Each file locales/LANGUAGE/NAMESPACE.json is a namespace of i18next. preferences.ts chooses the language. */
import i18next, { type Resource, type ResourceKey } from "i18next";
import { initReactI18next } from "react-i18next";

const files = import.meta.glob<ResourceKey>("./locales/*/*.json", { eager: true, import: "default" });

export const resources: Resource = {};
for (const [path, texts] of Object.entries(files)) {
  const [, language, namespace] = /([^/]+)\/([^/]+)\.json$/.exec(path)!;
  (resources[language!] ??= {})[namespace!] = texts;
}

void i18next.use(initReactI18next).init({
  resources,
  lng: "en",
  fallbackLng: "en",
  defaultNS: "common",
  initAsync: false,
  // React escapes. A name that looks like {{this}} or $t(this) stays text.
  interpolation: { escapeValue: false, skipOnVariables: true },
});

/** Ours that is nearest to one of Airflow's. */
export const languageFor = (code: string) => (/^zh\b/i.test(code) ? "zh-CN" : "en");

export { i18next };
