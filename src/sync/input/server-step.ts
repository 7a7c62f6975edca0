import { snapshotJson } from "../../base/snapshot-json.js";
import type { Picture } from "../../history/picture.js";
import { type Steppable, trailTicks, type Values } from "../../prediction/pose.js";
import { effectNumber, type PredictedAction, type StepSetting, sourceOf } from "../../prediction/step.js";
import type { Rewind } from "../../weapons/rewind.js";
import type { InputWords } from "../../wire/input-codec.js";
import type { Trails } from "./trails.js";

/** An effect that a `step` raised on the server. */
export interface ServerEffect {
  readonly name: string;
  readonly data: unknown;
  /** The entity that was being stepped, or that the world's `step` said it is about. Both are "" if there is none. */
  readonly type: string;
  readonly id: string;
}

/** One tick of one player: an input, and what its steps need to know of it. */
export interface Turn extends Pick<StepSetting, "seed" | "timeMs" | "actions" | "behindTicks" | "picture" | "screen"> {
  readonly words: InputWords;
  /** What `step` is given, where that is finer than the words. */
  readonly values?: unknown;
  /** What its effects are numbered by: for a client, the input's number. */
  readonly number: number;
  /** The world as the player saw it, for an effect's handler. */
  rewind(name: string, number: number): Rewind;
  /** Whether the player's client is told each effect, as a stamp carries it. */
  readonly isTold: boolean;
  tell(source: string, name: string, data: unknown): void;
}

/** The player whose `step` raised an effect. */
export interface Raiser {
  readonly owner: string;
  /** Whether their own client is told of it. */
  readonly isTold: boolean;
  /** The effect's number, and how many of its source and name came before it in the tick. */
  readonly number: number;
  readonly earlier: number;
  readonly behindTicks: number;
}

/** The tick of a room where inputs move shared entities. All its steps have one seed and one time, so any client can foresee them. */
export interface SharedTick extends Pick<StepSetting, "seed" | "timeMs"> {
  stepped(owner: string, words: InputWords): void;
  /** How many ticks after its own the input that a client is being stepped with acts. */
  lateTicks(owner: string): number;
  /** Passes an effect on to the others who predict its entity. */
  raise(effect: [source: string, name: string, data: unknown], by: Raiser): void;
}

/** What a step needs from the room. */
interface StepRoom {
  readonly past: { readonly game: { readonly tickMs: number } };
  readonly stepper: { readonly trails: Trails };
  readonly events: { emit(name: "effect", effect: ServerEffect): void };
}

/** The setting of one turn's steps, which gathers their effects. It has methods, as closures for each input make much garbage. */
export class ServerStep implements StepSetting {
  readonly dt: number;
  readonly seed: number;
  readonly timeMs: number;
  readonly actions: readonly PredictedAction[];
  readonly behindTicks: number;
  readonly screen: Turn["screen"];
  /** The effects that have handlers. */
  raised: [effect: ServerEffect, number: number][] | undefined;
  private looked: Picture | undefined;
  private counts: Map<string, number> | undefined;

  constructor(
    private readonly room: StepRoom,
    private readonly handlers: ReadonlyMap<string, unknown>,
    private readonly owner: string,
    private readonly turn: Turn,
    private readonly shared: SharedTick | undefined,
    readonly context: unknown,
  ) {
    this.dt = room.past.game.tickMs / 1000;
    this.seed = (shared ?? turn).seed;
    this.timeMs = (shared ?? turn).timeMs;
    this.actions = turn.actions;
    this.screen = turn.screen;
    this.behindTicks = turn.behindTicks + (shared && turn.screen ? shared.lateTicks(owner) : 0);
  }

  picture(): Picture {
    return (this.looked ??= this.turn.picture());
  }

  trailOf(entity: Steppable): readonly Values[] {
    return this.room.stepper.trails.unbroken(entity);
  }

  effect(type: string, id: string, name: string, data: unknown): void {
    const { room, turn, owner } = this;
    const counts = (this.counts ??= new Map());
    const copy = snapshotJson(data);
    const source = sourceOf(type, id);
    const earlier = counts.get(`${source} ${name}`) ?? 0;
    counts.set(`${source} ${name}`, earlier + 1);
    const number = effectNumber(turn.number, source, name, earlier);
    if (turn.isTold) turn.tell(source, name, copy);
    const behindTicks = Math.min(this.behindTicks, trailTicks(room.past.game.tickMs));
    this.shared?.raise([source, name, copy], { owner, isTold: turn.isTold, number, earlier, behindTicks });
    if (this.handlers.has(name)) {
      (this.raised ??= []).push([{ type, id, name, data: snapshotJson(copy) ?? undefined }, number]);
    }
    room.events.emit("effect", { type, id, name, data });
  }
}
