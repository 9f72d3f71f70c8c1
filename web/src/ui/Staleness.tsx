import { notifyManager, type QueryCache, useQueryClient } from "@tanstack/react-query";
import { useCallback, useSyncExternalStore } from "react";
import { useTranslation } from "react-i18next";

import { ApiError, LOGGED_OUT } from "../api";
import { time } from "../format";
import { outer } from "../navigation";

const isLoggedOut = (error: Error | null) => error instanceof ApiError && error.status === LOGGED_OUT;

/** The state of a query on this page that could not be read again. */
function staleIn(cache: QueryCache) {
  const states = cache.findAll({ type: "active" }).map((query) => query.state);
  return states.find(({ error }) => isLoggedOut(error)) ?? states.find(({ error, data }) => error && data);
}

/** Says, over any page, that what it shows is old, and why. */
export function Staleness() {
  const { t } = useTranslation();
  const cache = useQueryClient().getQueryCache();
  // Put off, since the cache also changes while other components are drawn.
  const subscribe = useCallback((changed: () => void) => cache.subscribe(notifyManager.batchCalls(changed)), [cache]);
  const stale = useSyncExternalStore(subscribe, () => staleIn(cache));
  if (!stale?.error) return null;
  return (
    <div role="alert" className="note warning row stale">
      {stale.dataUpdatedAt > 0 && <strong>{t("stale", { time: time(new Date(stale.dataUpdatedAt).toJSON()) })}</strong>}
      {stale.error.message}
      {/* The server sends a visitor who is logged out to the login, and then back to this address. */}
      {isLoggedOut(stale.error) && <button onClick={() => outer.location.reload()}>{t("logIn")}</button>}
    </div>
  );
}
