import type { Effect, EffectEvents } from "../../src/prediction/effects.js";
import { actionSeed, effectNumber, effectSeeds } from "../../src/prediction/step.js";
import { encodeAction } from "../../src/wire/packet.js";
import { type ActionRefusal, MAX_PENDING_ACTIONS, type Stamp, type Welcome } from "../../src/wire/stamp.js";

/** What `net.send` returns. Its fields change as the server answers. */
export interface SentAction {
  readonly name: string;
  /** The same as the server's `seen.seed`, for drawing a spread. */
  readonly seed: number;
  /** Counts this session's actions from 1. It is 0 until the action has gone out, and below 0 for an effect. */
  readonly number: number;
  /** Only an effect is ever `cancelled`. */
  readonly status: "pending" | "done" | "cancelled" | ActionRefusal;
}

/** An effect of `step`. It can stand for an action, as in `predictSpawn` and `spread`. */
export interface StepEffect extends Effect, SentAction {
  /** False for one of a shared entity that is another's or nobody's, or of the shared world. */
  readonly own: boolean;
  /** For another player's, how far their screen was behind the tick before the effect's. */
  readonly behindTicks?: number;
}

type Mutable<T> = { -readonly [Key in keyof T]: T[Key] };

export interface Outgoing {
  readonly action: Mutable<SentAction>;
  readonly bytes: Uint8Array;
  readonly sinceMs: number;
}

/** Keeps each action until the server has dealt with it, so that a reconnection loses none and repeats none. */
export class Outbox {
  private pending: Outgoing[] = [];
  private numbered = 0;
  private dealtWith = 0;
  private lastMs = 0;
  /** By name: how many seeds the server has used, and how many it will have if each pending action uses one. */
  private used = new Map<string, number>();
  private expected = new Map<string, number>();
  /** Until they are confirmed or cancelled. */
  private readonly effects = new Set<Effect & { own?: boolean }>();

  constructor(private readonly seed: number) {}

  add(name: string, payload: unknown, clockMs: number): Outgoing {
    if (typeof name !== "string") throw new Error("send(): the first argument is the action's name, a string.");
    if (this.pending.length >= MAX_PENDING_ACTIONS) {
      throw new Error(`send("${name}"): ${MAX_PENDING_ACTIONS} actions already await the server. Check net.connected.`);
    }
    const bytes = encodeAction(name, payload);
    const sinceMs = Math.round(clockMs) - this.lastMs;
    this.lastMs += sinceMs;
    const outgoing: Outgoing = {
      action: { name, seed: this.nextSeed(name), number: 0, status: "pending" },
      bytes,
      sinceMs,
    };
    this.pending.push(outgoing);
    return outgoing;
  }

  /** Call as an action goes out. */
  number({ action }: Outgoing): void {
    action.number = ++this.numbered;
  }

  /** Returns the actions that the server never got. */
  resume(welcome: Welcome): Outgoing[] {
    this.numbered = this.dealtWith = welcome.actions;
    this.used = new Map(welcome.seeds);
    this.settle();
    this.expected = new Map(this.used);
    for (const { action } of this.pending) action.seed = this.nextSeed(action.name);
    return this.pending;
  }

  /** Returns the actions that the stamp refuses. */
  acknowledge({ actions, extras }: Stamp): SentAction[] {
    const refused = (extras?.refused ?? []).flatMap(([number, reason]) => {
      const action = this.pending.find((other) => other.action.number === number)?.action;
      if (!action) return [];
      action.status = reason;
      return action;
    });
    this.dealtWith += actions;
    for (const [name, count] of extras?.seeds ?? []) this.used.set(name, count);
    if (actions > 0 || extras?.seeds) {
      this.settle();
      this.expected = new Map(this.used);
      for (const { action } of this.pending) this.nextSeed(action.name);
    }
    return refused;
  }

  /** Call with each event of an effect, before the game hears it. */
  follow(event: keyof EffectEvents, effect: Effect, own: boolean): StepEffect {
    const { name, source } = effect;
    if (event !== "effect") {
      this.effects.delete(effect);
      return Object.assign(effect as StepEffect, { status: event === "effectConfirmed" ? "done" : "cancelled" });
    }
    const like = [...this.effects].filter((other) => other.name === name);
    const earlier = like.filter((other) => other.tick === effect.tick && other.source === source).length;
    const key = effectSeeds(name);
    const seed = actionSeed(this.seed, key, (this.used.get(key) ?? 0) + like.filter((other) => other.own).length);
    this.effects.add(effect);
    // A correction may move it to another tick.
    Object.defineProperty(effect, "number", { get: () => effectNumber(effect.tick, source, name, earlier) });
    return Object.assign(effect as StepEffect, { seed, own, status: "pending" });
  }

  private settle(): void {
    this.pending = this.pending.filter(({ action }) => {
      if (action.number === 0 || action.number > this.dealtWith) return true;
      if (action.status === "pending") action.status = "done";
      return false;
    });
  }

  private nextSeed(name: string): number {
    const count = this.expected.get(name) ?? 0;
    this.expected.set(name, count + 1);
    return actionSeed(this.seed, name, count);
  }
}
