import type { History, Life } from "../../history/history.js";
import { effectNumber } from "../../prediction/step.js";
import type { StampExtras } from "../../wire/stamp.js";
import type { Raiser } from "./server-step.js";

type Item<Key extends "effects" | "spawned"> = NonNullable<StampExtras[Key]>[number];

/** A client that may hear of others' effects. */
export interface Hearer {
  readonly id: string;
  readonly queue: { readonly slot: number };
  readonly stamper:
    | { add(key: "effects", item: Item<"effects">): void; add(key: "spawned", item: Item<"spawned">): void }
    | undefined;
}

interface Raised {
  readonly effect: [source: string, name: string, data: unknown];
  /** Undefined for one of the world's step. */
  readonly by: Raiser | undefined;
  /** The newest frame when it was raised. */
  readonly frame: number | undefined;
  /** Its number for each client that has heard it. */
  readonly numbers: Map<Hearer, number>;
}

/** Tells clients of the effects of entities that they predict and do not own, and of the entities that those made. */
export class SharedEffects {
  private readonly untold: Raised[] = [];
  /** Those since the last frame, and what they made. */
  private recent: Raised[] = [];
  private readonly made = new Map<object, Raised>();

  constructor(private readonly history: History) {}

  /** Call before each tick. */
  forgetOld(): void {
    if (this.recent.length === 0 || this.recent[0].frame === this.history.newest?.number) return;
    this.recent = [];
    this.made.clear();
  }

  raise(effect: Raised["effect"], by?: Raiser): void {
    const raised = { effect, by, frame: this.history.newest?.number, numbers: new Map() };
    this.untold.push(raised);
    if (by) this.recent.push(raised);
  }

  /** Call after each tick. */
  tell<Session extends Hearer>(
    sessions: ReadonlyMap<string, Session>,
    hears: (session: Session, source: string) => unknown,
  ): void {
    for (const { effect, by, numbers } of this.untold.splice(0)) {
      const [source, name] = effect;
      for (const session of sessions.values()) {
        if (!hears(session, source) || (by?.isTold && by.owner === session.id)) continue;
        const { slot } = session.queue;
        session.stamper?.add("effects", by?.behindTicks ? [slot, ...effect, by.behindTicks] : [slot, ...effect]);
        if (by) numbers.set(session, effectNumber(slot, source, name, by.earlier));
      }
    }
  }

  /** Says that a player's effect of that number made an entity. */
  spawned(owner: string | undefined, number: number, entity: object): void {
    const raised = this.recent.find(({ by }) => by?.owner === owner && by?.number === number);
    if (raised) this.made.set(entity, raised);
  }

  /** Call for each client once a frame is recorded. */
  link(session: Hearer, sees: (life: Life) => boolean): void {
    if (this.made.size === 0) return;
    for (const { newborn, layout } of this.history.tables) {
      for (const life of newborn) {
        const number = this.made.get(life.entity)?.numbers.get(session);
        if (number !== undefined && sees(life)) session.stamper?.add("spawned", [number, layout.index, life.id]);
      }
    }
  }
}
