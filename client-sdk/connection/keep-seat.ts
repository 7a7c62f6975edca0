/** A server may hear of the old page's end a moment after the new page has asked. */
const RETRY_MS = 500;

/** Options for `keepSeat`. */
export interface KeepSeatOptions {
  /** Tells one page's rooms apart. By default, the page's path. */
  readonly key?: string;
  /** The tab's `sessionStorage` by default. */
  readonly storage?: {
    getItem(key: string): string | null | undefined;
    setItem(key: string, value: string): void;
  };
}

/**
 * Returns to the session that this tab had before it was reloaded, or else calls `join`. The room must be waiting for
 * it, in `allowReconnection`.
 */
export async function keepSeat<Room extends { readonly reconnectionToken: string }>(
  client: { reconnect(token: string): Promise<unknown> },
  join: () => Promise<Room>,
  options: KeepSeatOptions = {},
): Promise<Room> {
  const key = `colyseus-netcode seat ${options.key ?? globalThis.location?.pathname}`;
  const token = withStorage(options, (storage) => storage.getItem(key));
  const resume = () => client.reconnect(token as string) as Promise<Room>;
  const retry = () => new Promise((resolve) => setTimeout(resolve, RETRY_MS)).then(resume);
  const room = await (token
    ? resume()
        .catch(retry)
        .catch(() => join())
    : join());
  const keep = () => withStorage(options, (storage) => storage.setItem(key, room.reconnectionToken));
  keep();
  // From Colyseus 0.17 on, a room that reconnects by itself gets a new token.
  forgetRoom.get(key)?.();
  globalThis.addEventListener?.("pagehide", keep);
  forgetRoom.set(key, () => globalThis.removeEventListener?.("pagehide", keep));
  return room;
}

const forgetRoom = /* @__PURE__ */ new Map<string, () => void>();

/** A browser may forbid storage. The page then joins afresh each time. */
function withStorage<Result>(
  options: KeepSeatOptions,
  use: (storage: NonNullable<KeepSeatOptions["storage"]>) => Result,
): Result | undefined {
  try {
    return use(options.storage ?? sessionStorage);
  } catch {
    return undefined;
  }
}
