import { type ReactNode, useEffect, useRef } from "react";
import { useTranslation } from "react-i18next";

import { Failure } from "./parts";

interface Props {
  title: string;
  action: string;
  state?: { isPending: boolean; error: Error | null };
  onConfirm: () => void;
  onClose: () => void;
  children: ReactNode;
}

/** Airflow's frame allows no `confirm()` or `prompt()`. */
export function Dialog({ title, action, state, onConfirm, onClose, children }: Props) {
  const { t } = useTranslation();
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          onConfirm();
        }}
      >
        <h2>{title}</h2>
        {children}
        <Failure error={state?.error} />
        <footer>
          <button type="button" onClick={onClose}>
            {t("cancel")}
          </button>
          <button className="primary" disabled={state?.isPending}>
            {action}
          </button>
        </footer>
      </form>
    </dialog>
  );
}
