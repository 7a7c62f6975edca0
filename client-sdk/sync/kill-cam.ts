import { Emitter } from "../../src/base/emitter.js";
import type { NetcodeDefinition } from "../../src/definition/definition.js";
import type { ClipHeader } from "../../src/replay/format/clip.js";
import { between } from "../../src/replay/format/moments.js";
import { StatePlayer } from "../../src/replay/play/state-player.js";
import { ByteReader } from "../../src/wire/bytes.js";
import { PLAYS_KILL_CAMS } from "../../src/wire/packet.js";
import { addOnHost } from "./add-on-host.js";
import type { Net } from "./net-types.js";

/** One kill cam: a player that watches the killer. `net.update` moves it on. */
export type KillCamClip<Game extends NetcodeDefinition = NetcodeDefinition> = StatePlayer<Game> & {
  readonly killer: string;
  /** What the room passed as `data`. */
  readonly data: unknown;
};

/** The events of `killCam.on`. */
export interface KillCamEvents<Game extends NetcodeDefinition = NetcodeDefinition> {
  start: [clip: KillCamClip<Game>];
  /** It ran out, was skipped, or gave way to another. */
  end: [clip: KillCamClip<Game>];
}

/** What `connectKillCam` returns. */
export interface KillCam<Game extends NetcodeDefinition = NetcodeDefinition> {
  /** The kill cam that is showing. Draw its `entities` in place of `net.entities`. */
  readonly current: KillCamClip<Game> | undefined;
  /** Returns a function that removes the listener. */
  on<Name extends keyof KillCamEvents>(
    name: Name,
    listener: (...values: KillCamEvents<Game>[Name]) => void,
  ): () => void;
  /** Ends the one that is showing. */
  skip(): void;
  dispose(): void;
}

/** Plays what `this.netcode.killCam` sends, beside the live game. Its last picture stays for `holdMs`. */
export function connectKillCam<Game extends NetcodeDefinition>(
  net: Net<Game>,
  { holdMs = 500 }: { holdMs?: number } = {},
): KillCam<Game> {
  const host = addOnHost(net, "connectKillCam");
  const events = new Emitter<KillCamEvents<Game>>();
  let parts: Uint8Array[] = [];
  let arrived: Uint8Array[] | undefined;
  let told: object | undefined;
  let current: KillCamClip<Game> | undefined;
  let clockMs = 0;
  let heldMs = 0;

  const skip = () => {
    const clip = current;
    current = undefined;
    if (clip) events.emit("end", clip);
  };
  /** Once on each connection. The room keeps what kill cams need only from then on. */
  const tellRoom = () => {
    const { stream } = host;
    if (stream !== told) stream?.channel.send(Uint8Array.of(PLAYS_KILL_CAMS));
    told = stream;
  };
  tellRoom();
  const stopListening = host.hooks.on("stamp", ({ extras }) => {
    tellRoom();
    if (!extras?.killCam) return;
    const [offset, length, part] = extras.killCam;
    if (offset === 0) parts = [];
    if (offset !== lengthOf(parts)) return;
    parts.push(new Uint8Array(part.subarray()));
    if (lengthOf(parts) === length) arrived = parts.splice(0);
  });
  const stopDrawing = host.hooks.on("drawn", (elapsedMs) => {
    clockMs += elapsedMs;
    if (arrived !== undefined) {
      const bytes = join(arrived);
      arrived = undefined;
      skip();
      events.emit("start", (current = openClip(net.game, bytes)));
    }
    const clip = current;
    heldMs = clip && !clip.playing && clip.timeMs >= clip.durationMs ? heldMs + elapsedMs : 0;
    if (heldMs > holdMs) skip();
    else clip?.update(clockMs);
  });

  return {
    get current() {
      return current;
    },
    on: (name, listener) => events.on(name, listener),
    skip,
    dispose() {
      stopListening();
      stopDrawing();
      skip();
    },
  };
}

const lengthOf = (parts: Uint8Array[]) => parts.reduce((sum, part) => sum + part.length, 0);

function join(parts: Uint8Array[]): Uint8Array {
  const bytes = new Uint8Array(lengthOf(parts));
  let offset = 0;
  for (const part of parts) {
    bytes.set(part, offset);
    offset += part.length;
  }
  return bytes;
}

function openClip<Game extends NetcodeDefinition>({ layouts, tickMs }: Game, bytes: Uint8Array): KillCamClip<Game> {
  const reader = new ByteReader(bytes);
  const { killer, data, run, shots, events, ...timing } = reader.json() as ClipHeader;
  const frames = reader.block();
  const runs = [{ ...run, offset: 0, first: 0, read: () => frames }];
  const lists = { markers: [], actions: between([]), shots: between(shots), events: between(events) };
  const player = new StatePlayer<Game>({ layouts, tickMs, runs, ...lists, ...timing });
  player.watch(killer);
  player.play();
  return Object.assign(player, { killer, data });
}
