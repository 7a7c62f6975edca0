import type { Frame, History, Life, Table } from "../shared/history.js";
import { hitboxReach } from "../shared/hitboxes.js";

/** A shove or a dash can cover a few metres between two frames, so a shorter move is never a jump. */
const MIN_JUMP = 6;
/** A jump is this many times the entity's reach, and this many times what its recent speed would cover. */
const REACHES = 3;
const SPEEDS = 8;
/** A reach above this is taken for pixels, where a sprite starts from rest at many times its size a frame. */
const PIXEL_REACH = 4;
const PIXEL_REACHES = 10;
const MAX_PIXEL_JUMP = 150;
/** With no hitboxes to give the scale, it comes from the longest move yet, up to a limit that suits pixels. */
const LONGEST_MOVES = 16;
const UNSCALED_JUMP = 100;
/** The limits above are for frames up to this far apart, and grow for longer gaps. */
const USUAL_GAP_MS = 100;

function distanceSquared(a: Float64Array, i: number, b: Float64Array, j: number, dimensions: number): number {
  const x = a[i] - b[j];
  const y = a[i + 1] - b[j + 1];
  const z = dimensions > 2 ? a[i + 2] - b[j + 2] : 0;
  return x * x + y * y + z * z;
}

/** Notices teleports that the game did not mark as cuts. */
export class JumpDetector {
  private readonly reach: number;
  private longestMove = 0;

  /** `steppedMs` gives how much of a life's time has been simulated since the frame before: more after a stall. */
  constructor(
    private readonly history: History,
    private readonly table: Table,
    private readonly steppedMs: (life: Life) => number,
  ) {
    this.reach = hitboxReach(table.layout.hitboxes);
  }

  /** Adds to `cuts` each life that jumped between two frames. Returns whether any other moved. */
  scan(before: Frame, frame: Frame, cuts: Set<Life>): boolean {
    const { index, stride, dimensions } = this.table.layout;
    const from = before.rows[index];
    const to = frame.rows[index];
    const end = Math.min(from.length, to.length);
    const floor = this.floor() ** 2;
    let longest = 0;
    for (let at = 0; at < end; at += stride) {
      // NaN for a slot that either frame lacks.
      const moved = distanceSquared(from, at, to, at, dimensions);
      if (!(moved > longest || moved > floor)) continue;
      const life = this.table.lives[at / stride] as Life;
      if (moved > floor && this.isJump(life, before, to, at, frame.timeMs)) cuts.add(life);
      // A first move may only be a game putting a new entity in its place.
      else if (life.born < before.number && !cuts.has(life)) longest = Math.max(longest, moved);
    }
    this.longestMove = Math.max(this.longestMove, Math.sqrt(longest));
    return longest > 0;
  }

  /** Whether a life that is in `before` has jumped to the position at index `at` of `rows`. */
  isJump(life: Life, before: Frame, rows: Float64Array, at: number, timeMs: number): boolean {
    const { index, stride, dimensions, spec } = this.table.layout;
    const slotAt = life.slot * stride;
    const moved = Math.sqrt(distanceSquared(before.rows[index], slotAt, rows, at, dimensions));
    if (spec.teleportDistance !== undefined) return moved > spec.teleportDistance;
    const gapMs = Math.max(timeMs - before.timeMs, this.steppedMs(life));
    // A newborn's speed is unknown, and it may be a bullet.
    if (life.born === before.number || moved <= this.floor() * Math.max(1, gapMs / USUAL_GAP_MS)) return false;

    for (let later = before; later.number > life.born; ) {
      const earlier = this.history.frame(later.number - 1);
      if (!earlier) break;
      const step = Math.sqrt(distanceSquared(earlier.rows[index], slotAt, later.rows[index], slotAt, dimensions));
      if (moved <= SPEEDS * step * Math.max(1, gapMs / Math.max(1, later.timeMs - earlier.timeMs))) return false;
      later = earlier;
    }
    return true;
  }

  private floor(): number {
    const { reach, longestMove } = this;
    let scale = reach > 0 ? REACHES * reach : Math.min(UNSCALED_JUMP, LONGEST_MOVES * longestMove || UNSCALED_JUMP);
    if (reach >= PIXEL_REACH) scale = Math.max(scale, Math.min(PIXEL_REACHES * reach, MAX_PIXEL_JUMP));
    return this.table.layout.spec.teleportDistance ?? Math.max(MIN_JUMP, scale);
  }
}
