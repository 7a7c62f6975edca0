import type { Emitter } from "../../src/base/emitter.js";
import { INTERNALS } from "../../src/base/internals.js";
import type { Drawing } from "../../src/history/drawing.js";
import type { Frame } from "../../src/history/history.js";
import type { Picture } from "../../src/history/picture.js";
import type { Stamp } from "../../src/wire/stamp.js";
import type { SentAction } from "./outbox.js";
import type { Predictor } from "./predictor.js";

export interface AddOnEvents {
  /** A frame has come. */
  stamp: [stamp: Stamp, frame: Frame];
  /** `update` has drawn the picture, and has not yet told the game. */
  drawn: [elapsedMs: number];
  sent: [action: SentAction, payload: unknown];
}

/** What the package's own add-ons may use of a client: spawns, kill cams, queries and the shot inspector. */
export interface AddOnHost {
  readonly hooks: Pick<Emitter<AddOnEvents>, "on">;
  /** By the index of the type. */
  readonly drawings: readonly Drawing[];
  /** The view of history that `entities` shows. */
  readonly picture: Picture | undefined;
  /** A new object after each reconnection. */
  readonly stream:
    | {
        readonly presentMs: number;
        readonly predictor: Pick<Predictor, "entities" | "sent" | "roomTicks" | "newestRoomTick">;
        readonly screen: { readonly moment?: number } | undefined;
        readonly playout: { readonly timeMs: number; readonly starved: boolean };
        readonly channel: { send(bytes: Uint8Array): void };
      }
    | undefined;
}

/** `caller` is for the error, if `net` is something else. */
export function addOnHost(net: object, caller: string): AddOnHost {
  const host = (net as { [INTERNALS]?: AddOnHost } | undefined)?.[INTERNALS];
  if (!host) throw new Error(`${caller}: pass what connectNetcode returns.`);
  return host;
}
