import { useTranslation } from "react-i18next";

import { Dialog } from "../ui/Dialog";
import { Results, useSearch } from "./panels/Search";
import type { Brief } from "./server";

export function OpenDialog({ onChoose, onClose }: { onChoose: (workflow: Brief) => void; onClose: () => void }) {
  const { t } = useTranslation("editor");
  const search = useSearch("workflow");
  const [first] = search.current ? search.found : [];
  return (
    <Dialog
      title={t("file.openTitle")}
      action={t("file.open")}
      onConfirm={() => first && onChoose(first)}
      onClose={onClose}
    >
      <Results search={search}>
        {search.found.map((each) => (
          <li key={`${each.file} ${each.dagId}`}>
            <button type="button" className="as-link" onClick={() => onChoose(each)}>
              {each.name || each.dagId}
            </button>
            <small>{each.file}</small>
          </li>
        ))}
      </Results>
    </Dialog>
  );
}
