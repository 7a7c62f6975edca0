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

/** A usual clip goes in parts that keep a stamp under 4 KB. A large one has larger parts, so that it starts soon. */
const PART_BYTES = 2700;
const MAX_PART_BYTES = 45_000;
const USUAL_PARTS = 8;
const MAX_DATA_LENGTH = 16 * 1024;

/** A victim's connection. A reconnection makes a new one. */
export interface ClipReceiver {
  add(extra: "killCam", part: [part: number, parts: number, base64: string]): void;
}

/** What kill cams need of a room, beside its log of views. */
export interface KillCamRoom {
  readonly historyMs: number;
  receiverOf(sessionId: string): ClipReceiver | undefined;
  /** Whether anything is hidden from any client. */
  hidesEntities(): boolean;
}

interface Transfer {
  readonly receiver: ClipReceiver;
  readonly request: ClipRequest;
  bytes?: Buffer;
  sentParts: number;
}

/** Sends kill cams, a part with each stamp, so that the live game is never held up behind one. */
export class KillCams {
  private readonly transfers = new Map<string, Transfer>();

  constructor(
    private readonly room: KillCamRoom,
    private readonly viewLog: ViewLog,
  ) {
    viewLog.events.on("frame", () => {
      for (const [victim, transfer] of this.transfers.size > 0 ? [...this.transfers] : []) {
        this.transfers.delete(victim);
        if (room.receiverOf(victim) === transfer.receiver) viewLog.room.guard(() => this.sendPart(victim, transfer));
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
    const shotMs = this.viewLog.shotsOf(killer).at(-1)?.timeMs ?? -Infinity;
    const request = {
      victim,
      killer,
      data,
      durationMs: quantiseTime(durationMs),
      endMs: nowMs - shotMs < game.tickMs / 2 ? shotMs : nowMs,
      reveal,
    };
    this.transfers.set(victim, { receiver, request, sentParts: 0 });
    return true;
  }

  /** The clip is cut one frame after it was asked for, when history has the killer's own last moves. */
  private sendPart(victim: string, transfer: Transfer): void {
    const { room, viewLog } = this;
    const bytes = (transfer.bytes ??= Buffer.from(
      new ClipWriter(viewLog, transfer.request, room.hidesEntities()).write(),
    ));
    const size = Math.max(PART_BYTES, Math.min(MAX_PART_BYTES, Math.ceil(bytes.length / USUAL_PARTS)));
    const parts = Math.ceil(bytes.length / size);
    const part = transfer.sentParts++;
    transfer.receiver.add("killCam", [part, parts, bytes.toString("base64", part * size, (part + 1) * size)]);
    if (transfer.sentParts < parts) this.transfers.set(victim, transfer);
  }
}
