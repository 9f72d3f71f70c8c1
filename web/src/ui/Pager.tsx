import { ChevronLeft, ChevronRight } from "lucide-react";
import { useTranslation } from "react-i18next";

import { Tool } from "./parts";

interface Props {
  offset: number;
  size: number;
  total: number;
  onChange: (offset: string | undefined) => void;
}

/** Of an address. */
export const offsetIn = (text?: string) => (/^\d{1,9}$/.test(text ?? "") ? Number(text) : 0);

export function Pager({ offset, size, total, onChange }: Props) {
  const { t } = useTranslation();
  if (!offset && total <= size) return null;
  const show = (first: number) => onChange(first > 0 ? String(first) : undefined);
  const last = Math.min(offset + size, total);
  return (
    <nav className="pager">
      <Tool
        icon={ChevronLeft}
        label={t("previousPage")}
        disabled={!offset}
        onClick={() => show(Math.min(offset, total) - size)}
      />
      {t("range", { first: Math.min(offset + 1, total), last, total })}
      <Tool icon={ChevronRight} label={t("nextPage")} disabled={last >= total} onClick={() => show(last)} />
    </nav>
  );
}
