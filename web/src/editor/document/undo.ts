const DEPTH = 200;

export interface Undoable<State> {
  past: State[];
  present: State;
  future: State[];
  /** Changes in a row with one key, such as the keystrokes in one field, are undone together. */
  key?: string;
}

export const begin = <State>(present: State): Undoable<State> => ({ past: [], present, future: [] });

export function record<State>(
  { past, present, key: last }: Undoable<State>,
  next: State,
  key?: string,
): Undoable<State> {
  return { past: key && key === last ? past : [...past.slice(1 - DEPTH), present], present: next, future: [], key };
}

export function undo<State>(history: Undoable<State>): Undoable<State> {
  const { past, present, future } = history;
  return past.length ? { past: past.slice(0, -1), present: past.at(-1)!, future: [present, ...future] } : history;
}

export function redo<State>(history: Undoable<State>): Undoable<State> {
  const { past, present, future } = history;
  return future.length ? { past: [...past, present], present: future[0]!, future: future.slice(1) } : history;
}
