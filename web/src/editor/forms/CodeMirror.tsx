import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { json, jsonParseLinter } from "@codemirror/lang-json";
import { bracketMatching, HighlightStyle, StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import { groovy } from "@codemirror/legacy-modes/mode/groovy";
import { javascript } from "@codemirror/legacy-modes/mode/javascript";
import { python } from "@codemirror/legacy-modes/mode/python";
import { shell } from "@codemirror/legacy-modes/mode/shell";
import { standardSQL } from "@codemirror/legacy-modes/mode/sql";
import { type Diagnostic, setDiagnostics } from "@codemirror/lint";
import { Compartment, EditorState, type Extension, Transaction } from "@codemirror/state";
import { EditorView, keymap, lineNumbers, placeholder } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { useEffectEvent, useLayoutEffect, useRef } from "react";

import type { PlacedProblem } from "../server";
import { rangeOf } from "./marks";

export interface CodeProps {
  label: string;
  /** One that we have no colours for is plain text. */
  language: string;
  value: string;
  onChange: (text: string) => void;
  problems?: PlacedProblem[];
  example?: string;
  disabled?: boolean;
}

const LANGUAGES: Record<string, Extension> = {
  json: json(),
  groovy: StreamLanguage.define(groovy),
  javascript: StreamLanguage.define(javascript),
  python: StreamLanguage.define(python),
  shell: StreamLanguage.define(shell),
  sql: StreamLanguage.define(standardSQL),
};

const COLOURS = HighlightStyle.define([
  { tag: [tags.keyword, tags.standard(tags.variableName)], color: "var(--violet)" },
  { tag: [tags.string, tags.regexp], color: "var(--green)" },
  { tag: [tags.number, tags.bool, tags.null, tags.atom], color: "var(--amber)" },
  { tag: [tags.propertyName, tags.definition(tags.variableName)], color: "var(--accent)" },
  { tag: [tags.comment, tags.meta], color: "var(--muted)" },
]);

// The usual underline is a picture, and too faint.
const underline = (colour: string) => ({ backgroundImage: "none", textDecoration: `underline wavy var(${colour})` });

const THEME = EditorView.theme({
  "&": { maxHeight: "45vh" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { font: "12.5px/1.55 var(--mono)" },
  ".cm-content": { minHeight: "4.2em", caretColor: "var(--text)" },
  ".cm-gutters": { border: "none", color: "var(--muted)", background: "none", opacity: 0.7 },
  ".cm-placeholder": { color: "var(--muted)", opacity: 0.6 },
  ".cm-tooltip": { maxWidth: "340px", border: "1px solid var(--line)", background: "var(--raised)" },
  ".cm-lintRange-error": underline("--red"),
  ".cm-lintRange-warning": underline("--amber"),
});

const settings = new Compartment();

function diagnostics(view: EditorView, language: string, problems: PlacedProblem[] = []): Diagnostic[] {
  const text = view.state.doc.toString();
  const found = problems.flatMap((problem): Diagnostic | [] => {
    const [from, to] = rangeOf(text, problem) ?? [];
    const severity = problem.level === "fault" ? "error" : "warning";
    return from === undefined ? [] : { from, to: to!, severity, message: problem.message };
  });
  if (found.length || language !== "json" || !text.trim()) return found;
  // The parser names a point, which shows poorly.
  const widened = ({ from, ...rest }: Diagnostic) => ({ ...rest, from: Math.min(from, text.length - 1) });
  return jsonParseLinter()(view)
    .map(widened)
    .map((each) => ({ ...each, to: each.from + 1 }));
}

export default function CodeMirror({ label, language, value, onChange, problems, example = "", disabled }: CodeProps) {
  const host = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const onTyped = useEffectEvent(onChange);

  useLayoutEffect(() => {
    // In a shadow root its styles need no <style> element, which our security policy would refuse.
    const root = host.current!.shadowRoot ?? host.current!.attachShadow({ mode: "open" });
    const extensions = [
      [history(), keymap.of([...defaultKeymap, ...historyKeymap]), bracketMatching(), settings.of([])],
      [lineNumbers(), EditorView.lineWrapping, syntaxHighlighting(COLOURS), THEME],
      EditorView.updateListener.of(({ transactions, state }) => {
        const typed = transactions.some((each) => each.docChanged && !each.annotation(Transaction.remote));
        if (typed) onTyped(state.doc.toString());
      }),
    ];
    const editor = (view.current = new EditorView({ root, parent: root, extensions }));
    return () => editor.destroy();
  }, []);

  useLayoutEffect(() => {
    const wanted = [
      [LANGUAGES[language] ?? [], placeholder(example), EditorView.contentAttributes.of({ "aria-label": label })],
      [EditorState.readOnly.of(Boolean(disabled)), EditorView.editable.of(!disabled)],
    ];
    view.current!.dispatch({ effects: settings.reconfigure(wanted) });
  }, [label, language, example, disabled]);

  useLayoutEffect(() => {
    const { state } = view.current!;
    if (state.doc.eq(state.toText(value))) return;
    const annotations = [Transaction.remote.of(true), Transaction.addToHistory.of(false)];
    view.current!.dispatch({ changes: { from: 0, to: state.doc.length, insert: value }, annotations });
  }, [value]);

  useLayoutEffect(() => {
    const editor = view.current!;
    editor.dispatch(setDiagnostics(editor.state, diagnostics(editor, language, problems)));
  }, [value, language, JSON.stringify(problems)]);

  return <div ref={host} className="code" data-disabled={disabled || undefined} />;
}
