import type { Hitbox, HitboxSet, PoseFunction } from "../definition/hitboxes.js";
import type { TrackedType } from "../definition/tracked-type.js";

// The one rule for teleports that a game has not marked. It only compares lengths with lengths, so it needs no unit.

/** A jump is longer than this many times the entity, which leaves room for a shove or a hop to the next tile. */
const SIZES = 3;
/** And than this many times its recent moves. Speeding up from rest evenly gives moves of 1, 3, 5. */
export const MOVES = 5;
/** Or than this many times those, if it goes back the other way, as a wrap at the screen's edge does. */
export const TURNS = 2;
/** And than this many times the fastest start that its type has made. */
const STARTS = 2;
/** Nothing that is meant to be hit steps this many times its size. */
export const FAR_SIZES = 10;
/** The limit by size is for a move that took up to this long, and grows for a slower one. */
const USUAL_SPAN_MS = 100;
/** The longest wait between two steps of one motion. A recent move also counts half after this long. */
const PAUSE_MS = 500;
/** Two moves within 60° go the same way. */
const SAME_WAY = 0.5;

/** How far something moved along each axis. */
export type Move = ArrayLike<number>;

export function lengthOf(move: Move): number {
  let squares = 0;
  for (let k = 0; k < move.length; k++) squares += move[k] * move[k];
  return Math.sqrt(squares);
}

/** A length that was covered in a time. */
class Stride {
  length = 0;
  spanMs = 1;

  set(length: number, spanMs: number): void {
    this.length = length;
    this.spanMs = Math.max(1, spanMs);
  }

  /** Never less than its own length, because a step is as long however soon the next frame comes. */
  over(spanMs: number): number {
    return this.length * Math.max(1, spanMs / this.spanMs);
  }
}

/** What is ordinary for a type of entity. */
export class MotionLimits {
  readonly start = new Stride();
  readonly pauseMs: number;

  /** `size` is 0 if unknown. A `distance` that the game declares replaces the rule. */
  constructor(
    readonly size: number,
    readonly distance?: number,
    private readonly updateMs = 0,
  ) {
    this.pauseMs = Math.max(PAUSE_MS, 2 * updateMs);
  }

  /** No move up to this long is a jump. */
  floor(spanMs: number): number {
    const bySize = SIZES * this.size * Math.max(1, spanMs / USUAL_SPAN_MS, this.updateMs / USUAL_SPAN_MS);
    return this.distance ?? Math.max(bySize, STARTS * this.start.over(spanMs));
  }
}

/** An entity's size is the longest side of the box around its hitboxes, or the reach of those that are `posed`. */
export function limitsOf({ hitboxes = {}, spec }: TrackedType): MotionLimits {
  const { reach = 0, stances = {} } = typeof hitboxes === "function" ? (hitboxes as unknown as PoseFunction) : {};
  const sets = typeof hitboxes === "function" ? Object.values(stances) : [hitboxes as HitboxSet];
  const sides = sets.flatMap((set) =>
    [0, 1, 2].map((axis) => {
      const ends = (Object.values(set) as Hitbox[]).flatMap((shape) => {
        const half = shape.kind === "box" ? shape.size[axis] / 2 : shape.radius;
        const centres = shape.kind === "capsule" ? [shape.from, shape.to] : [shape.at];
        return centres.flatMap((centre) => [centre[axis] - half, centre[axis] + half]);
      });
      return Math.max(...ends) - Math.min(...ends);
    }),
  );
  return new MotionLimits(Math.max(reach, ...sides), spec.teleportDistance, spec.updateMs);
}

/** Follows one entity's moves, and tells its jumps from its starts. */
export class Motion {
  /** The last move was sudden, and what follows has not yet shown whether it was a jump or a start. */
  inDoubt = false;
  /** What `add` was last given showed the sudden move before it to be a jump. */
  jumped = false;
  private readonly recent = new Stride();
  /** The last move that had a length. */
  private readonly last = new Stride();
  private readonly way: number[] = [];
  private stillMs = Infinity;
  private wasMoving = false;

  /** A new entity may be a bullet, so its first move is never taken for a jump. */
  constructor(
    private readonly limits: MotionLimits,
    private isNew: boolean,
  ) {}

  /** Takes each move in turn, those of no length too. Returns whether it is to be drawn as a jump. */
  add(move: Move, spanMs: number): boolean {
    const { limits, recent, last, isNew } = this;
    const length = lengthOf(move);
    if (limits.distance !== undefined) return length > limits.distance;
    this.isNew = this.jumped = false;
    recent.length *= 0.5 ** (spanMs / limits.pauseMs);
    if (!(length > 0 && length < Infinity)) {
      this.stillMs += spanMs;
      // One that was at rest may be moved by a slow timer, and its next step is still to come.
      const isFar = limits.size > 0 && last.length > FAR_SIZES * limits.size;
      const isOver = this.stillMs >= limits.pauseMs;
      this.jumped = this.inDoubt && spanMs > 0 && (this.wasMoving || isFar || isOver);
      if (isOver) this.inDoubt = false;
      return false;
    }

    if (this.inDoubt) {
      const isStart = this.carriesOn(move);
      this.jumped = !isStart;
      if (isStart) recent.set(last.length, last.spanMs);
      if (isStart && this.cosine(move) > SAME_WAY) {
        const faster = length > last.over(spanMs) && length <= MOVES * last.over(spanMs);
        const start = faster ? length : last.length;
        if (start > limits.start.length) limits.start.set(start, faster ? spanMs : last.spanMs);
      }
    }
    const isSudden = this.isBeyond(length, spanMs) ? !this.catchesUp(move, length) : this.wraps(move, length, spanMs);
    if (!isSudden && length > recent.length) recent.set(length, spanMs);
    this.inDoubt = isSudden;
    this.wasMoving = this.stillMs === 0 && !isNew;
    this.stillMs = 0;
    last.set(length, spanMs);
    for (let k = 0; k < move.length; k++) this.way[k] = move[k];
    return isSudden && !isNew;
  }

  /** Whether this move, coming next, shows the one in doubt to be a start. */
  carriesOn(move: Move): boolean {
    // One that steps from rest may turn, as on a grid. One that was under way and turns has wrapped at a corner.
    const leastCosine = this.wasMoving ? SAME_WAY : -SAME_WAY;
    return this.inDoubt && MOVES * lengthOf(move) >= this.last.length && this.cosine(move) > leastCosine;
  }

  /** Whether a distance is too long for the entity to cover in one move. */
  isBeyond(distance: number, spanMs: number): boolean {
    const { limits, recent } = this;
    return distance > limits.floor(spanMs) && (limits.distance !== undefined || distance > MOVES * recent.over(spanMs));
  }

  /** Whether to draw the last move as a jump, now that a replay has made it this. `was` is the answer so far. */
  revise(move: Move, was: boolean): boolean {
    const { last, way } = this;
    let squares = 0;
    for (let k = 0; k < move.length; k++) squares += (move[k] - (this.stillMs === 0 ? way[k] : 0)) ** 2;
    if (this.limits.distance === undefined && MOVES * Math.sqrt(squares) <= last.length) return was;
    // The same jump may now come a tick later, and must not pass for this one carrying on.
    this.inDoubt = false;
    return this.isBeyond(lengthOf(move), last.spanMs);
  }

  /** Poses that were held up arrive as one long move, to about where the entity was heading. */
  private catchesUp(move: Move, length: number): boolean {
    const { stillMs, last, recent } = this;
    const dueLength = Math.min(last.length, 2 * recent.length) * (2 + stillMs / last.spanMs);
    return stillMs <= this.limits.pauseMs && length <= dueLength && this.cosine(move) > SAME_WAY;
  }

  private wraps(move: Move, length: number, spanMs: number): boolean {
    const isLong = length > this.limits.floor(spanMs) && length > TURNS * this.recent.over(spanMs);
    return isLong && this.stillMs === 0 && this.cosine(move) < -SAME_WAY;
  }

  private cosine(move: Move): number {
    let product = 0;
    for (let k = 0; k < move.length; k++) product += move[k] * this.way[k];
    return product / (lengthOf(move) * this.last.length);
  }
}
