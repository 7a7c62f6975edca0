import { getField } from "../definition/access.js";
import { hitboxReach } from "../definition/hitboxes.js";
import { decodedRows, type Frame, type History, type Life, type Table } from "../history/history.js";
import { FAR_SIZES, limitsOf, MOVES, Motion, type MotionLimits, TURNS } from "../history/motion.js";
import { parentIn } from "../history/ride-notes.js";

function distanceSquared(a: Float64Array, i: number, b: Float64Array, j: number, dimensions: number): number {
  const x = a[i] - b[j];
  const y = a[i + 1] - b[j + 1];
  const z = dimensions > 2 ? a[i + 2] - b[j + 2] : 0;
  return x * x + y * y + z * z;
}

/** An entity that has lately made a sudden move. */
interface Suspect {
  life: Life;
  readonly motion: Motion;
  /** The life that the move in doubt ended. */
  ended: Life | undefined;
  untilMs: number;
}

/** After this many pauses with no sudden move, history holds all that is worth knowing of an entity's motion. */
const FOLLOW_PAUSES = 2;
/** Nothing sets off from rest at a thousand times its size a second. */
const MAX_SIZES_PER_MS = 1;

/** Finds the teleports that the game did not mark. Most moves are plainly ordinary, so only suspects get a `Motion`. */
export class JumpDetector {
  private readonly limits: MotionLimits;
  /** By id. */
  private readonly suspects = new Map<string, Suspect>();
  /** Lives that were ended by a guess that has not been shown right. */
  private readonly guessed = new WeakSet<Life>();
  /** When each life that has been shot at since the newest frame was last found near its place in that frame. */
  private readonly stayedMs = new Map<Life, number>();
  private readonly sudden: Life[] = [];
  private readonly move: number[] = [];

  /** `steppedMs` gives how much of a life's time has been simulated since the frame before: more after a stall. */
  constructor(
    private readonly history: History,
    private readonly table: Table,
    private readonly steppedMs: (life: Life) => number,
  ) {
    // It throws a clear error for a malformed hitbox.
    hitboxReach(table.layout.hitboxes);
    this.limits = limitsOf(table.layout);
  }

  /** Adds to `cuts` each life that seems to have jumped between two frames. Returns whether any other moved. */
  scan(before: Frame, frame: Frame, cuts: Set<Life>): boolean {
    const { sudden } = this;
    if (this.stayedMs.size > 0) this.stayedMs.clear();
    const sawMovement = this.sift(before, frame, cuts);
    for (let life = sudden.pop(); life; life = sudden.pop()) {
      if (this.limits.distance === undefined) this.suspect(life, before, frame);
      else cuts.add(life);
    }
    return (this.suspects.size > 0 && this.follow(before, frame, cuts)) || sawMovement;
  }

  /** The latest life that a hit on this one counts against: a guessed cut voids nothing until it is shown right. */
  heirOf(life: Life): Life {
    let heir = life;
    while (this.guessed.has(heir)) {
      const next = this.table.lifeAt(heir.id, heir.last + 1);
      if (!next) break;
      heir = next;
    }
    return heir;
  }

  /**
   * Whether a life has left its place in the newest frame for `row` by a move that needs no later frame to judge it:
   * one of more than `teleportDistance`, or one far across the map between two shots, which is the first one's kill.
   */
  hasTeleported(life: Life, row: Float64Array, nowMs: number): boolean {
    const { index, stride, dimensions } = this.table.layout;
    const { distance, size } = this.limits;
    const newest = this.history.newest as Frame;
    const { parent, held } = this.table.layout;
    if (parent >= 0 && `${getField(life.entity, held[parent]) || ""}` !== parentIn(life, newest)) return false;
    const at = life.slot * stride;
    const moved = Math.sqrt(distanceSquared(decodedRows(newest, index), at, row, 0, dimensions));
    if (distance !== undefined) return moved > distance;
    if (!(size > 0 && moved > FAR_SIZES * size)) {
      this.stayedMs.set(life, nowMs);
      return false;
    }
    const before = life.born < newest.number ? this.history.frame(newest.number - 1) : undefined;
    const sinceMs = nowMs - (this.stayedMs.get(life) ?? -Infinity);
    if (!before || moved <= size * sinceMs * MAX_SIZES_PER_MS) return false;
    return (
      moved >
      MOVES * Math.sqrt(distanceSquared(decodedRows(before, index), at, decodedRows(newest, index), at, dimensions))
    );
  }

  /** Adds to `sudden` each life whose move is not plainly ordinary. Returns whether any other moved. */
  private sift(before: Frame, frame: Frame, cuts: ReadonlySet<Life>): boolean {
    const { index, stride, dimensions } = this.table.layout;
    const from = decodedRows(before, index);
    const to = decodedRows(frame, index);
    const older = decodedRows(this.history.frame(before.number - 1) ?? before, index);
    const end = Math.min(from.length, to.length);
    const floor = this.limits.floor(0) ** 2;
    const ratio = this.limits.distance === undefined ? TURNS * TURNS : 0;
    let sawMovement = false;
    for (let at = 0; at < end; at += stride) {
      // NaN for a slot that either frame lacks.
      const moved = distanceSquared(from, at, to, at, dimensions);
      if (!(moved > (sawMovement ? floor : 0))) continue;
      const life = this.table.lives[at / stride] as Life;
      // Getting on or off changes the space that its numbers are in.
      if (parentIn(life, before) !== parentIn(life, frame)) continue;
      if (moved > floor && !(moved <= ratio * distanceSquared(older, at, from, at, dimensions))) this.sudden.push(life);
      // A first move may only be a game putting a new entity in its place.
      else if (life.born < before.number && !cuts.has(life)) sawMovement = true;
    }
    return sawMovement;
  }

  private suspect(life: Life, before: Frame, frame: Frame): void {
    const { history, suspects } = this;
    const followMs = FOLLOW_PAUSES * this.limits.pauseMs;
    const untilMs = frame.timeMs + followMs;
    const known = suspects.get(life.id);
    if (known && this.lifeOf(known, frame) === life) {
      known.untilMs = untilMs;
      return;
    }
    const first = Math.max(life.born, (history.frameAt(frame.timeMs - followMs) as Frame).number);
    const motion = new Motion(this.limits, first === life.born);
    for (let number = first; number < before.number; number++) {
      this.add(motion, life, history.frame(number) as Frame, history.frame(number + 1) as Frame, 0);
    }
    suspects.set(life.id, { life, motion, ended: undefined, untilMs });
  }

  private lifeOf({ life, ended }: Suspect, frame: Frame): Life {
    return (life === ended && this.table.lifeAt(life.id, frame.number - 1)) || life;
  }

  /** Returns whether any suspect made an ordinary move. */
  private follow(before: Frame, frame: Frame, cuts: Set<Life>): boolean {
    let sawMovement = false;
    for (const suspect of this.suspects.values()) {
      const { motion, ended } = suspect;
      const life = (suspect.life = this.lifeOf(suspect, frame));
      if (life.last < frame.number || cuts.has(life) || frame.timeMs > suspect.untilMs) {
        this.suspects.delete(life.id);
        continue;
      }
      const isJump = this.add(motion, life, before, frame, this.steppedMs(life));
      const moved = this.move.some(Boolean);
      if (ended && motion.jumped) this.guessed.delete(ended);
      if (moved || motion.jumped) suspect.ended = undefined;
      if (isJump) {
        cuts.add(life);
        this.guessed.add(life);
        suspect.ended = life;
      } else if (moved && life.born < before.number) sawMovement = true;
    }
    return sawMovement;
  }

  private add(motion: Motion, life: Life, from: Frame, to: Frame, steppedMs: number): boolean {
    const { index, stride, dimensions } = this.table.layout;
    const at = life.slot * stride;
    if (parentIn(life, from) !== parentIn(life, to)) {
      this.move.fill(0);
      return false;
    }
    for (let k = 0; k < dimensions; k++)
      this.move[k] = decodedRows(to, index)[at + k] - decodedRows(from, index)[at + k];
    return motion.add(this.move, Math.max(to.timeMs - from.timeMs, steppedMs));
  }
}
