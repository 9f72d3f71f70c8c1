/** Small pieces of the editor's panels. */
import { lazy, type ReactNode, Suspense, useState } from "react";

import type { Problem } from "../../graph/model";
import type { CodeProps } from "./CodeMirror";

const CodeMirror = lazy(() => import("./CodeMirror"));

export const Code = (props: CodeProps) => (
  <Suspense fallback={<pre className="code">{props.value}</pre>}>
    <CodeMirror {...props} />
  </Suspense>
);

export const Notes = ({ problems }: { problems: Problem[] }) =>
  problems.map(({ level, message }, index) => (
    <p key={index} className={`note ${level}`}>
      {message}
    </p>
  ));

/** A section that opens by itself when `opens` comes true. Only the user closes it. */
export function Fold({ title, opens = false, children }: { title: string; opens?: boolean; children: ReactNode }) {
  const [state, setState] = useState({ open: opens, opens });
  if (state.opens !== opens) setState({ open: state.open || opens, opens });
  return (
    <details open={state.open} onToggle={({ currentTarget: { open } }) => setState({ open, opens })}>
      <summary>{title}</summary>
      {state.open && <div className="form">{children}</div>}
    </details>
  );
}

/** For an input that is not part of a generated form. */
export function Labelled({
  label,
  problems = [],
  children,
}: {
  label: string;
  problems?: Problem[];
  children: ReactNode;
}) {
  return (
    <div className="field" data-problem={problems[0]?.level}>
      <label aria-hidden>{label}</label>
      {children}
      <Notes problems={problems} />
    </div>
  );
}
