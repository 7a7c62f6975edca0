import { useEffect, useLayoutEffect, useMemo, useSyncExternalStore } from "react";
import { useLatest } from "./latest.js";

/** What `connectNetcode` and `connectRollback` return have this in common. */
export interface Connection<Input = never, Stats = unknown> {
  readonly stats: Stats;
  update(nowMs: number, input?: Input): void;
  on(name: "update", listener: () => void): () => void;
}

const NO_IDS: readonly string[] = [];

/** Calls `update` at each animation frame, with what `readInput` gives. Leave it out if your renderer has a loop. */
export function useNetcodeLoop<Input>(
  connection: Connection<Input> | undefined,
  readInput?: () => NoInfer<Input>,
): void {
  const latest = useLatest(readInput);
  useEffect(() => {
    if (!connection) return;
    const frame = (nowMs: number) => {
      request = requestAnimationFrame(frame);
      connection.update(nowMs, latest.current?.());
    };
    let request = requestAnimationFrame(frame);
    return () => cancelAnimationFrame(request);
  }, [connection, latest]);
}

/**
 * Runs `draw` after each `update`, whoever calls that, and once on mounting, so that nothing is painted out of place.
 * Write to refs in it: it causes no render.
 */
export function useDraw<Source extends Connection>(
  connection: Source | undefined,
  draw: (connection: Source) => void,
): void {
  const latest = useLatest(draw);
  useLayoutEffect(() => {
    if (!connection) return;
    const run = () => latest.current(connection);
    run();
    return connection.on("update", run);
  }, [connection, latest]);
}

/**
 * The ids on screen of a tracked type, or those in a map from `match.smooth`.
 * The component renders only when one comes or goes.
 */
export function useEntityIds<Source extends Connection>(
  connection: Source | undefined,
  entities: (Source extends { entities: infer Types } ? keyof Types : never) | ReadonlyMap<string, unknown> | undefined,
): readonly string[] {
  const store = useMemo(() => {
    const types = (connection as { entities?: Record<string, ReadonlyMap<string, unknown>> } | undefined)?.entities;
    const map =
      typeof entities === "string" ? types?.[entities] : (entities as ReadonlyMap<string, unknown> | undefined);
    if (connection && entities && !map) {
      throw new Error(
        `useEntityIds: there is no type "${String(entities)}". Give ${Object.keys(types ?? {}).join(", ")}.`,
      );
    }
    let ids = NO_IDS;
    const refresh = () => {
      if (!map || (map.size === ids.length && ids.every((id) => map.has(id)))) return false;
      ids = [...map.keys()];
      return true;
    };
    refresh();
    return {
      read: () => ids,
      subscribe(changed: () => void) {
        refresh();
        return connection ? connection.on("update", () => refresh() && changed()) : () => {};
      },
    };
  }, [connection, entities]);
  return useSyncExternalStore(store.subscribe, store.read, () => NO_IDS);
}

/** A copy of `stats`, taken again every `intervalMs`. Use it in a small component, which renders that often. */
export function useNetcodeStats<Stats extends object>(
  connection: Connection<never, Stats> | undefined,
  intervalMs = 500,
): Readonly<Stats> | undefined {
  if (!(intervalMs > 0 && intervalMs < 2 ** 31)) {
    throw new Error(`useNetcodeStats: intervalMs is ${intervalMs}. Give a time above 0.`);
  }
  const store = useMemo(() => {
    let stats = connection && { ...connection.stats };
    return {
      read: () => stats,
      subscribe(changed: () => void) {
        if (!connection) return () => {};
        const timer = setInterval(() => {
          stats = { ...connection.stats };
          changed();
        }, intervalMs);
        return () => clearInterval(timer);
      },
    };
  }, [connection, intervalMs]);
  return useSyncExternalStore(store.subscribe, store.read, () => undefined);
}
