/** A search of the dags folder. The server does it, since a folder can hold thousands. */
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { useTranslation } from "react-i18next";

import { Failure } from "../../ui/parts";
import { type LibraryKind, libraryQuery } from "../server";
import { useSettled } from "../useEditor";

const SHOWN = 30;

export function useSearch(kind: LibraryKind) {
  const [words, setWords] = useState("");
  const asked = useSettled(words);
  const { data, error, isPlaceholderData } = useQuery({
    ...libraryQuery(kind, asked, SHOWN + 1),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const found = data?.[`${kind}s`] ?? [];
  const wanted = words.toLowerCase().split(/\s+/);
  return {
    ...{ words, setWords, error },
    found: found.slice(0, SHOWN),
    hasMore: found.length > SHOWN,
    current: Boolean(data) && !isPlaceholderData && asked === words,
    /** For what is not saved, and so unknown to the server. */
    matches: (...texts: string[]) => wanted.every((word) => texts.join(" ").toLowerCase().includes(word)),
  };
}

export function Results({ search, children }: { search: ReturnType<typeof useSearch>; children: ReactNode[] }) {
  const { t } = useTranslation("editor");
  return (
    <>
      <input
        type="search"
        aria-label={t("library.search")}
        placeholder={t("library.searchHint")}
        value={search.words}
        onChange={({ target }) => search.setWords(target.value)}
      />
      <Failure error={search.error} />
      <ul className="results" aria-busy={!search.current}>
        {children}
      </ul>
      {!children.length && <p className="muted">{t(search.current ? "library.nothing" : "common:loading")}</p>}
      {search.hasMore && <p className="muted small">{t("library.more", { shown: SHOWN })}</p>}
    </>
  );
}
