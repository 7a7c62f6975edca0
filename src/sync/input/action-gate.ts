import type { Schema } from "../../definition/messages.js";
import { validate } from "../../definition/validate.js";
import { TokenBucket } from "../../server/token-bucket.js";
import type { ActionRefusal } from "../../wire/stamp.js";

export interface ActionOptions<Payload = unknown> {
  /**
   * Refuses a payload that does not fit, and gives the handler the parsed value. It must be synchronous.
   * It takes the place of the definition's, and so keeps a validator out of the browser.
   */
  schema?: Schema<Payload>;
  /** Refuses the action if it comes sooner than this after the last, on the client's own timeline. */
  minIntervalMs?: number;
}

/** Of all names together. A client may save up two seconds of them. */
const MAX_ACTIONS_PER_SECOND = 240;

/** A longer silence than this is taken for a stall. What follows it may have been sent at any time during it. */
const JITTER_MS = 100;
const MAX_STALL_MS = 3000;
const BURST_MS = 250;
/** A client dates an action by its last render frame, so two may look this much closer than they were. */
const TOLERANCE_MS = 50;
/** Lets a client's clock run this much fast. */
const CLOCK_RATE = 0.99;

/** When an action happened: by the client's word, and the span that the server can vouch for. */
export interface ActionTime {
  readonly clientMs: number;
  readonly earliestMs: number;
  readonly latestMs: number;
}

/** Decides which of one session's actions may run. */
export class ActionGate {
  private readonly due = new Map<string, { clientMs: number; serverMs: number; arrivalMs: number }>();
  private clientMs = 0;
  private heardMs = Number.POSITIVE_INFINITY;
  private stall = { fromMs: 0, untilMs: Number.NEGATIVE_INFINITY };
  private readonly tokens = new TokenBucket(MAX_ACTIONS_PER_SECOND, 2 * MAX_ACTIONS_PER_SECOND);

  /** Call for every packet. */
  hear(nowMs: number): void {
    if (nowMs - this.heardMs > JITTER_MS) {
      this.stall = { fromMs: Math.max(this.heardMs, nowMs - MAX_STALL_MS), untilMs: nowMs };
    }
    this.heardMs = nowMs;
  }

  /** Call as each action arrives. It may be as old as its view, which shows how long it waited in any queue. */
  date(sinceMs: number, nowMs: number, viewAgeMs: number): ActionTime {
    this.clientMs += Math.min(sinceMs, 2 ** 31);
    const silentMs = (nowMs - this.stall.untilMs < BURST_MS ? this.stall.fromMs : nowMs) - JITTER_MS;
    const earliestMs = Math.min(silentMs, nowMs - Math.min(viewAgeMs, MAX_STALL_MS));
    return { clientMs: this.clientMs, earliestMs, latestMs: nowMs };
  }

  /** The payload for the handler, or why there is none. */
  admit(
    name: string,
    payload: unknown,
    time: ActionTime,
    options: ActionOptions,
  ): { payload: unknown } | ActionRefusal {
    if (!this.tokens.take(1, time.latestMs)) return "too-many-actions";

    const result = validate(`onAction("${name}")`, options.schema, payload);
    if (result.issues) return "invalid-action";
    if (options.minIntervalMs && !this.isDue(name, time, options.minIntervalMs)) return "too-soon";
    return { payload: (result as { value: unknown }).value };
  }

  /**
   * The client's timeline spaces its actions, so a stall that bunches them refuses none. The server's
   * clock must leave room for the same spacing, so a client that lies about its timeline gains no rate.
   */
  private isDue(name: string, time: ActionTime, intervalMs: number): boolean {
    const due = this.due.get(name) ?? { clientMs: time.clientMs, serverMs: time.earliestMs, arrivalMs: 0 };
    const toleranceMs = Math.min(TOLERANCE_MS, intervalMs / 4);
    const serverMs = Math.max(due.serverMs, time.earliestMs);
    // A client's timeline stands still while it draws nothing, so arriving far enough apart counts too.
    const isSpaced = time.clientMs + toleranceMs >= due.clientMs || time.latestMs >= due.arrivalMs;
    if (!isSpaced || time.latestMs + toleranceMs < serverMs) return false;
    const stepMs = intervalMs * CLOCK_RATE;
    this.due.set(name, {
      clientMs: Math.min(Math.max(due.clientMs, time.clientMs), time.clientMs + toleranceMs) + stepMs,
      serverMs: serverMs + stepMs,
      arrivalMs: time.latestMs + stepMs,
    });
    return true;
  }
}
