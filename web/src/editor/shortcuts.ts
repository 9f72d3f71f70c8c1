/** The editor's keys. Those that act on the selection work only while the focus is on the canvas. */
import { type RefObject, useEffect, useEffectEvent } from "react";

import { copied, pasted } from "./clipboard";
import { redone, undone } from "./document/document";
import { remove } from "./edits";
import { useEditor } from "./useEditor";

export function useShortcuts(canvas: RefObject<HTMLElement | null>) {
  const { store, file, edit, selected, select } = useEditor();
  const onCanvas = () => canvas.current?.contains(document.activeElement);

  function removeSelected() {
    edit({ file: remove(file, selected) });
    select([]);
    canvas.current?.focus(); // It was on a card that is now gone.
  }

  const onKey = useEffectEvent((event: KeyboardEvent) => {
    const key = event.key?.toLowerCase();
    if ((key === "delete" || key === "backspace") && onCanvas() && selected.length) return removeSelected();
    const typing = document.activeElement?.closest("input, textarea, dialog, .code");
    if (typing || !(event.ctrlKey || event.metaKey) || (key !== "z" && key !== "y")) return;
    event.preventDefault();
    store.update(key === "y" || event.shiftKey ? redone : undone);
  });

  const onClipboard = useEffectEvent((event: ClipboardEvent) => {
    if (!onCanvas() || !event.clipboardData) return;
    if (event.type === "paste") {
      const result = pasted(file, event.clipboardData.getData("text/plain"));
      if (!result) return;
      edit({ file: result.file });
      select(result.ids);
    } else {
      const text = copied(file, selected);
      if (!text) return;
      event.clipboardData.setData("text/plain", text);
      if (event.type === "cut") removeSelected();
    }
    event.preventDefault();
  });

  useEffect(() => {
    const listening = new AbortController();
    addEventListener("keydown", (event) => onKey(event), listening);
    for (const type of ["copy", "cut", "paste"] as const) {
      document.addEventListener(type, (event) => onClipboard(event), listening);
    }
    return () => listening.abort();
  }, []);
}
