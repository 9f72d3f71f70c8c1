/** What someone else has done to the file, and the choices that it leaves. */
import { useMemo, useState } from "react";
import { useTranslation } from "react-i18next";

import { Dialog } from "../ui/Dialog";
import { clashesOf, resolved } from "./document/document";
import type { Difference, Side } from "./document/merge";
import { findNode } from "./edits";
import { wordsOf } from "./forms/shape";
import { idOf, isFields, objectsOf, textOf, toText } from "./json";
import { useEditor } from "./useEditor";
import { nodeName } from "./wording";

const SIDES = ["theirs", "mine"] as const;
const NAMED = 8;

function useTitles() {
  const { t, i18n } = useTranslation("editor");
  const { file, forms } = useEditor();
  return ({ kind, name, mine, theirs }: Difference): string => {
    const part = [mine, theirs].find(isFields) ?? {};
    if (kind === "node") return t("part.node", { name: textOf((findNode(file, name) ?? part).nodeName) || `#${name}` });
    if (kind === "edge")
      return t("part.edge", { name: name.replace(/\d+/g, (id) => nodeName(file, id)).replace(">", " → ") });
    if (kind === "workflow") return t("part.workflow", { name: textOf(part.wfName) || name });
    if (kind === "job") {
      const user = objectsOf(file.nodes).find((node) => idOf(node.jobId) === name);
      if (user) return t("part.jobOf", { name: nodeName(file, idOf(user.nodeId)) });
      return t("part.job", { name: textOf(part.jobName) || name });
    }
    const shape = forms.workflow.properties![name];
    return shape ? wordsOf(shape, i18n.language).title : name || t("part.file");
  };
}

export function News() {
  const { t } = useTranslation("editor");
  const { document, store } = useEditor();
  const titleOf = useTitles();
  const { news } = document;
  if (!news) return null;
  const titles = news.kind === "merged" ? [...new Set(news.changes.map(titleOf))] : [];
  const parts = [...titles.slice(0, NAMED), ...(titles.length > NAMED ? ["…"] : [])].join(t("comma"));
  return (
    <p role="alert" className="note warning">
      {t(`news.${news.kind}`, { parts: parts || t("common:none") })}{" "}
      <button className="as-link" onClick={() => store.update((now) => ({ ...now, news: undefined }))}>
        {t("dismiss")}
      </button>
    </p>
  );
}

/** One side of a part, with the lines marked that the other side lacks. */
function Lines({ value, other }: { value: unknown; other: unknown }) {
  const { t } = useTranslation("editor");
  if (value === undefined) return <pre className="muted">{t("conflict.absent")}</pre>;
  const linesOf = (part: unknown) =>
    toText(part ?? null)
      .trimEnd()
      .split("\n");
  const bare = (line: string) => line.replace(/,$/, "");
  const shared = new Set(linesOf(other).map(bare));
  return (
    <pre>
      {linesOf(value).map((line, index) => (
        <span key={index} className={shared.has(bare(line)) ? undefined : "differs"}>
          {line}
        </span>
      ))}
    </pre>
  );
}

export function Conflict({ onReplace }: { onReplace: () => void }) {
  const { t } = useTranslation("editor");
  const { document, store } = useEditor();
  const [shown, show] = useState(true);
  const [choices, choose] = useState<Record<string, Side>>({});
  const clashes = useMemo(() => (shown ? clashesOf(document) : []), [shown, document]);
  const titleOf = useTitles();
  const kind = document.stored ? "clash" : "taken";
  const title = t(`conflict.${kind}.title`, { path: document.theirs!.path });

  function onConfirm() {
    store.update((now) => resolved(now, choices));
    if (kind === "taken") onReplace();
  }

  if (!shown) {
    return (
      <p role="alert" className="note fault">
        {title}{" "}
        <button className="as-link" onClick={() => show(true)}>
          {t("conflict.compare")}
        </button>
      </p>
    );
  }
  return (
    <Dialog title={title} action={t(`conflict.${kind}.action`)} onConfirm={onConfirm} onClose={() => show(false)}>
      <p>{t(`conflict.${kind}.text`)}</p>
      <div className="clashes">
        {clashes.map((clash, index) => (
          <fieldset key={index}>
            <legend>{titleOf(clash)}</legend>
            {SIDES.map((side) => (
              <div key={side}>
                <label className="check">
                  {kind === "clash" && (
                    <input
                      type="radio"
                      required
                      name={clash.key}
                      checked={choices[clash.key] === side}
                      onChange={() => choose({ ...choices, [clash.key]: side })}
                    />
                  )}
                  {t(`conflict.${side}`)}
                </label>
                <Lines value={clash[side]} other={clash[side === "mine" ? "theirs" : "mine"]} />
              </div>
            ))}
          </fieldset>
        ))}
      </div>
    </Dialog>
  );
}
