import { type MouseEvent, useRef } from "react";

/**
 * A handler for `onClickCapture` around the nodes and the panel. The first click on a node opens the panel, which may
 * cover or move that node, so the second counts wherever it lands.
 */
export function useDoubleClick(onNode: (id: string) => void) {
  const first = useRef<string>(undefined);
  return (event: MouseEvent) => {
    if (event.detail !== 2) {
      first.current = (event.target as Element).closest<HTMLElement>("[data-id]")?.dataset.id;
    } else if (first.current) {
      event.preventDefault();
      event.stopPropagation();
      onNode(first.current);
    }
  };
}
