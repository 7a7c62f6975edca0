/** Something that a `step` asked to be seen or heard. All events about one effect pass the same object. */
export interface Effect {
  readonly name: string;
  /** As last simulated, and so the server's once it is confirmed. */
  readonly data: unknown;
  /** The id of the entity that raised it, or whatever else tells equal names apart. */
  readonly source: string;
  tick: number;
}

/** Each effect is played once, and later either confirmed or cancelled. */
export interface EffectEvents {
  effect: [effect: Effect];
  effectConfirmed: [effect: Effect];
  effectCancelled: [effect: Effect];
}

/** A correction often moves a landing or a blow by a few ticks. It is still the same sound. */
const SAME_EFFECT_TICKS = 6;

/** Makes effects fire once, however often their tick is simulated. */
export class EffectLog {
  private unconfirmed: Effect[] = [];
  private redone: Effect[] | undefined;

  constructor(private readonly emit: (event: keyof EffectEvents, effect: Effect) => void) {}

  raise(tick: number, name: string, data: unknown, source = ""): Effect {
    const effect = { name, data, source, tick };
    (this.redone ?? this.unconfirmed).push(effect);
    if (!this.redone) this.emit("effect", effect);
    return effect;
  }

  /** Runs `simulate`, whose effects replace those of ticks `first` to `last`. If it `isLate`, new ones are not played. */
  redo(first: number, last: number, simulate: () => void, isLate = false): void {
    let fresh: Effect[] = [];
    this.redone = fresh;
    try {
      simulate();
    } finally {
      this.redone = undefined;
    }
    const doubted = new Set(this.unconfirmed.filter(({ tick }) => tick >= first && tick <= last));
    for (const tolerance of [0, SAME_EFFECT_TICKS]) {
      fresh = fresh.filter(({ name, data, source, tick }) => {
        for (const old of doubted) {
          if (old.name !== name || old.source !== source || Math.abs(old.tick - tick) > tolerance) continue;
          Object.assign(old, { tick, data });
          return !doubted.delete(old);
        }
        return true;
      });
    }
    if (isLate) fresh = [];
    this.unconfirmed = this.unconfirmed.filter((effect) => !doubted.has(effect)).concat(fresh);
    for (const effect of doubted) this.emit("effectCancelled", effect);
    for (const effect of fresh) this.emit("effect", effect);
  }

  /** Ticks up to and including `last` will never be simulated again. */
  confirm(last: number): void {
    if (this.unconfirmed.length === 0) return;
    const confirmed = this.unconfirmed.filter(({ tick }) => tick <= last);
    this.unconfirmed = this.unconfirmed.filter(({ tick }) => tick > last);
    for (const effect of confirmed) this.emit("effectConfirmed", effect);
  }
}
