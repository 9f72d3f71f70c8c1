import { useMutation, useQueryClient } from "@tanstack/react-query";
import type { LucideIcon } from "lucide-react";
import { useState } from "react";
import { useTranslation } from "react-i18next";

import { call } from "../api";
import { Dialog } from "../ui/Dialog";

interface Props {
  icon: LucideIcon;
  label: string;
  url: string;
  /** What it will do. */
  children: string;
}

/** A button that changes a run, once the user has confirmed. */
export function Action({ icon: Icon, label, url, children }: Props) {
  const { t } = useTranslation("runs");
  const client = useQueryClient();
  const [asking, setAsking] = useState(false);
  const action = useMutation({
    mutationFn: () => call(url, "POST"),
    onSuccess: () => client.invalidateQueries().then(close),
  });
  function close() {
    setAsking(false);
    action.reset();
  }
  return (
    <>
      <button onClick={() => setAsking(true)}>
        <Icon size={14} /> {label}
      </button>
      {asking && (
        <Dialog
          title={t("confirm", { action: label })}
          action={label}
          state={action}
          onConfirm={action.mutate}
          onClose={close}
        >
          <p>{children}</p>
        </Dialog>
      )}
    </>
  );
}
