import type { Frame, Life, Table } from "../history/history.js";

/** This many steps in a row, each after a frame with none, are a habit. */
const STEPS = 12;
/** Slower than this, steps are taken for turns of a game and not for samples of a motion. */
const MAX_STEP_MS = 500;
/** A gap may differ from the usual one by this share, as when a step comes a frame late. */
const SAME_GAP = 0.6;
const TRIES = 8;

/** Notices a type whose entities move less often than frames come. It watches one entity at a time, so costs next to nothing. */
export class CadenceWatch {
  private life: Life | undefined;
  private next = 0;
  private steps = 0;
  private firstMs = 0;
  private lastMs = 0;
  private firstFrame = 0;
  private isDone: boolean;

  constructor(private readonly table: Table) {
    const { updateMs, predict, simulate } = table.layout.spec;
    this.isDone = updateMs !== undefined || !!predict || !!simulate;
  }

  watch(before: Frame, frame: Frame): void {
    if (this.isDone) return;
    const { life, steps } = this;
    const { name } = this.table.layout;
    if (!life || life.last < frame.number || frame.timeMs - this.lastMs > MAX_STEP_MS) {
      this.moveOn(before, frame);
      return;
    }
    if (!this.hasMoved(life, before, frame)) return;
    if (steps === 0) this.firstMs = frame.timeMs;
    const usualMs = (frame.timeMs - this.firstMs) / steps;
    const isRegular = Math.abs(frame.timeMs - this.lastMs - usualMs) <= SAME_GAP * usualMs;
    if (steps === 0) this.firstFrame = frame.number;
    else if (!isRegular || (steps > 2 && frame.number - this.firstFrame < 1.5 * steps)) {
      this.moveOn(before, frame);
      return;
    }
    this.lastMs = frame.timeMs;
    if (this.steps++ < STEPS) return;
    this.isDone = true;
    const updateMs = Math.round(usualMs / 10) * 10;
    console.warn(
      `colyseus-netcode: track("${name}"): entities move about every ${updateMs} ms, which is less often than patches, ` +
        `so they are drawn in jerks. Give it updateMs: ${updateMs}, or updateMs: 0 if the steps are meant.`,
    );
  }

  /** Picks another entity that has just moved, out of the next few. */
  private moveOn(before: Frame, frame: Frame): void {
    const { current } = this.table;
    this.life = undefined;
    this.steps = 0;
    this.lastMs = frame.timeMs;
    for (let tries = Math.min(TRIES, current.length); tries > 0 && !this.life; tries--) {
      const life = current[this.next++ % current.length];
      if (life.born < frame.number && this.hasMoved(life, before, frame)) this.life = life;
    }
  }

  private hasMoved({ slot }: Life, before: Frame, frame: Frame): boolean {
    const { index, stride, dimensions } = this.table.layout;
    const at = slot * stride;
    for (let k = at; k < at + dimensions; k++) if (before.rows[index][k] !== frame.rows[index][k]) return true;
    return false;
  }
}
