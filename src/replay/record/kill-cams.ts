import { checker } from "../../base/check.js";
import { snapshotJson } from "../../base/snapshot-json.js";
import { quantiseTime } from "../../wire/stamp.js";
import { type ClipRequest, ClipWriter, type Reveal } from "./clip-writer.js";
import type { ViewLog } from "./view-log.js";

/** The options of `this.netcode.killCam`. */
export interface KillCamOptions {
  /** At most `historyMs`. By default 3 s, or `historyMs` if that is less. */
  readonly durationMs?: number;
  /** Shows what the killer saw even where it was hidden from the victim: all of it, or what a function allows. */
  readonly reveal?: boolean | Reveal;
  /** JSON for the victim's screen, such as the weapon's name. */
  readonly data?: unknown;
}

/** How long a clip waits for its victim to say that it plays kill cams. */
const MAX_WAIT_MS = 1000;
const MAX_DATA_LENGTH = 16 * 1024;

/** A victim's connection. A reconnection makes a new one. */
export interface ClipReceiver {
  readonly playsKillCams: boolean;
  sendClip(bytes: Uint8Array): void;
}

/** What kill cams need of a room, beside its log of views. */
export interface KillCamRoom {
  readonly historyMs: number;
  /** The log knows nothing of the frames before this one. */
  readonly firstLoggedFrame: number;
  receiverOf(sessionId: string): ClipReceiver | undefined;
  /** Whether anything is hidden from any client. */
  hidesEntities(): boolean;
}

/** Cuts each kill cam from history, and gives it to the victim's connection. */
export class KillCams {
  /** By victim. */
  private readonly asked = new Map<string, { receiver: ClipReceiver; request: ClipRequest }>();

  constructor(
    private readonly room: KillCamRoom,
    private readonly viewLog: ViewLog,
  ) {
    // A clip is cut one frame after it was asked for, when history has the killer's own last moves.
    viewLog.events.on("frame", ({ timeMs }) => {
      for (const [victim, { receiver, request }] of this.asked.size > 0 ? [...this.asked] : []) {
        if (!receiver.playsKillCams && timeMs - request.endMs < MAX_WAIT_MS) continue;
        this.asked.delete(victim);
        if (!receiver.playsKillCams || room.receiverOf(victim) !== receiver) continue;
        viewLog.room.guard(() =>
          receiver.sendClip(new ClipWriter(viewLog, request, room.hidesEntities(), room.firstLoggedFrame).write()),
        );
      }
    });
  }

  send(victim: string, killer: string, options: KillCamOptions): boolean {
    const { historyMs } = this.room;
    const { game, maxRewindMs } = this.viewLog.room.rewinder;
    const { durationMs = Math.min(3000, historyMs), reveal = false } = options;
    const check = checker("killCam");
    check(
      typeof victim === "string" && typeof killer === "string",
      "give the victim and the killer, as clients or ids",
    );
    check(durationMs > 0, `durationMs is ${durationMs}. Give a time above 0`);
    check(
      durationMs <= historyMs,
      `${durationMs} ms were asked for, but the room keeps ${historyMs} ms of history. ` +
        `Give withNetcode { historyMs: ${Math.ceil(durationMs + maxRewindMs)} }`,
    );
    const data = options.data === undefined ? undefined : snapshotJson(options.data);
    check(JSON.stringify(data ?? 0).length <= MAX_DATA_LENGTH, `data is over ${MAX_DATA_LENGTH >> 10} KiB of JSON`);
    const receiver = this.room.receiverOf(victim);
    if (!receiver) return false;

    // A kill cam that follows a shot ends on that shot's picture.
    const { nowMs } = this.viewLog;
    const shots = this.viewLog.shotsOf(killer);
    const shotMs = shots.at(-1)?.timeMs ?? -Infinity;
    const request = {
      victim,
      killer,
      data,
      shots,
      durationMs: quantiseTime(durationMs),
      endMs: nowMs - shotMs < game.tickMs / 2 ? shotMs : nowMs,
      reveal,
    };
    this.asked.set(victim, { receiver, request });
    return true;
  }
}
