/** Reading and changing the address. In Airflow's frame it is copied to Airflow's own, which a reload starts from. */
import { useEffect, useEffectEvent, useMemo, useState, useSyncExternalStore } from "react";

import { href, parseRoute, type Route } from "./route";

/** Airflow's page if we are in its frame, and otherwise our own. Our security policy allows no other origin's frame. */
export const outer = window.parent;

const isOurs = ({ hash }: Location) => hash.startsWith("#/");

let shown = isOurs(outer.location) ? outer.location.hash : location.hash;
let holdsBack: ((hash: string) => boolean) | undefined;
const readers = new Set<() => void>();

function show(hash: string) {
  shown = hash;
  for (const { history, location } of new Set([window, outer])) {
    // In full, since Airflow's page has a <base>.
    if (location.hash !== hash) history.replaceState(history.state, "", location.pathname + location.search + hash);
  }
  readers.forEach((changed) => changed());
}

const follow = (hash: string) => show(holdsBack?.(hash) ? shown : hash);

show(shown);
addEventListener("hashchange", () => follow(location.hash));
if (outer !== window) outer.addEventListener("hashchange", () => isOurs(outer.location) && follow(outer.location.hash));

function subscribe(changed: () => void) {
  readers.add(changed);
  return () => void readers.delete(changed);
}

export function useRoute(): Route {
  const hash = useSyncExternalStore(subscribe, () => shown);
  return useMemo(() => parseRoute(hash), [hash]);
}

/** Adds no step for the Back button, and no guard is asked. */
export const replace = (route: Route) => show(href(route));

/**
 * While `active`, the browser asks before the tab is closed or reloaded, and a link or the Back button is held back.
 * The caller then gets the two answers, to ask for one.
 */
export function useLeaveGuard(active: boolean): { leave: () => void; stay: () => void } | undefined {
  const [wanted, setWanted] = useState<string>();
  const holdBack = useEffectEvent((hash: string) => {
    if (hash !== shown) setWanted(hash);
    return true;
  });
  useEffect(() => {
    if (!active) return;
    const ask = (event: Event) => event.preventDefault();
    holdsBack = (hash) => holdBack(hash);
    // Airflow's frame may show no prompt, but its page may.
    outer.addEventListener("beforeunload", ask);
    const release = () => {
      holdsBack = undefined;
      outer.removeEventListener("beforeunload", ask);
    };
    addEventListener("pagehide", release);
    return () => {
      release();
      removeEventListener("pagehide", release);
    };
  }, [active]);
  if (wanted === undefined) return undefined;
  const stay = () => setWanted(undefined);
  const leave = () => {
    stay();
    show(wanted);
  };
  return { leave, stay };
}
