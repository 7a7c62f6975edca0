import { getField } from "../definition/access.js";
import type { FieldKind } from "../definition/track-spec.js";
import { blendQuaternion } from "../geometry/quaternion.js";
import { lengthOf, Motion, MotionLimits } from "../history/motion.js";
import { difference, dot, normaliseQuaternion } from "../history/sampling.js";
import { ErrorFade, keptAfter } from "../prediction/error-fade.js";
import { SmoothedRow, type SmoothFields, type SmoothRotation } from "./smooth-fields.js";

/** A map, array or record of entities. An array's entities are known by their `id`, or else by their index. */
export type EntityCollection<Entity> =
  ReadonlyMap<string | number, Entity> | readonly Entity[] | Record<string, Entity>;

export type { SmoothFields } from "./smooth-fields.js";

/** Options for `match.smooth`. */
export interface SmoothOptions<Entity = Record<string, number>> {
  /** As in `track`: a yaw, or the four fields of a quaternion. */
  readonly rotation?: SmoothRotation<Entity>;
  /** A move this long in one tick, or a correction this large, is shown at once. By default, one that looks like a teleport is. */
  readonly snapDistance?: number;
}

/** What `Motion` is told that a move took. It only sets how soon a speed is forgotten. */
const TICK_MS = 1000 / 60;

interface Track {
  /** One for each field: its value a tick ago, and as last blended. */
  readonly previous: Float64Array;
  readonly blended: Float64Array;
  /** The held fields, a tick ago. */
  readonly held: unknown[];
  readonly fade: ErrorFade;
  motion: Motion;
  /** Whether the last tick's move is drawn as a jump. */
  jumps: boolean;
  /** How many ticks it has been drawn for. */
  age: number;
  /** The passes that last set `previous`, `jumps` and `blended`. */
  remembered: number;
  judged: number;
  drawn: number;
}

/** Blends entities between the last two ticks, and glides over the jump that a rollback makes. */
export class Smoother<World, Entity extends object> {
  /** Copies of the entities, with their fields as they should be drawn. */
  readonly entities = new Map<string, Entity>();
  private readonly tracks = new Map<string, Track>();
  private readonly fields: SmoothedRow;
  private readonly limits: MotionLimits;
  /** Rows to work in. */
  private readonly row: Float64Array;
  private readonly current: Float64Array;
  private readonly move: Float64Array;
  private readonly turn = new Float64Array(4);
  private remembered = 0;
  private drawn = 0;
  private alpha = 0;
  private isFresh = true;

  constructor(
    private readonly select: (world: World) => EntityCollection<Entity>,
    fields: SmoothFields<Entity>,
    { snapDistance, rotation }: SmoothOptions<Entity> = {},
  ) {
    // A move of exactly `snapDistance` counts.
    this.limits = new MotionLimits(0, snapDistance && snapDistance * (1 - Number.EPSILON));
    this.fields = new SmoothedRow(fields as Record<string, FieldKind>, rotation);
    [this.row, this.current, this.move] = [0, 1, 2].map(() => new Float64Array(this.fields.periods.length));
  }

  /** Call with the world just before the last step. */
  remember(world: World): void {
    this.remembered++;
    this.each(world, (track, entity) => {
      const { held } = this.fields;
      track.remembered = this.remembered;
      track.previous.set(this.current);
      for (let i = 0; i < held.length; i++) track.held[i] = getField(entity, held[i]);
    });
  }

  /** Call when the last `ticks` ticks, up to the one that was last drawn, have been simulated again. */
  correct(world: World, ticks: number): void {
    const was = this.row;
    this.each(world, (track) => {
      if (track.drawn !== this.drawn) return;
      const { blended, fade, motion } = track;
      const move = this.moveOf(track);
      const moved = lengthOf(move);
      track.jumps = motion.revise(move, track.jumps);
      track.judged = this.remembered;
      was.set(blended);
      this.blend(track);
      const shift = lengthOf(this.linear((i) => difference(was[i], blended[i], 0)));
      fade.absorb(was, blended);
      if (shift === 0) return;
      // A wrong guess shifts an entity by its moves in those ticks, or twice that if it turned back.
      const isMovingOn = shift > 1.5 * moved && shift <= 2 * ticks * moved;
      const isJump =
        this.limits.distance === undefined
          ? !isMovingOn && motion.isBeyond(shift / Math.max(1, ticks / 2), TICK_MS)
          : lengthOf(this.linear((i) => fade.error[i])) > this.limits.distance;
      // If it was made in the ticks that were undone, its id may now be another's.
      const mayBeOther = track.age <= ticks;
      if (isJump || mayBeOther) fade.clear();
      if (mayBeOther || (isMovingOn && track.jumps)) track.motion = new Motion(this.limits, true);
    });
  }

  /** Fills `entities`, for a moment `alpha` of the way from the tick before to this one. */
  draw(world: World, alpha: number, elapsedMs: number): void {
    const kept = keptAfter(elapsedMs);
    const row = this.row;
    this.alpha = alpha;
    this.drawn++;
    this.each(world, (track, entity, id) => {
      track.drawn = this.drawn;
      if (track.remembered === this.remembered && track.judged !== this.remembered) {
        track.judged = this.remembered;
        track.jumps = track.motion.add(this.moveOf(track), TICK_MS);
        track.age++;
      }
      this.blend(track);
      row.set(track.blended);
      track.fade.apply(row, kept);
      this.entities.set(id, this.fields.copy(entity, row, this.restOf(track) > 0 ? track.held : undefined) as Entity);
    });
    this.isFresh = false;
    for (const [id, track] of this.tracks) {
      if (track.drawn === this.drawn) continue;
      this.tracks.delete(id);
      this.entities.delete(id);
    }
  }

  /** Forgets the past, after a jump in time. */
  reset(): void {
    this.tracks.clear();
    this.entities.clear();
    this.isFresh = true;
  }

  /** How much of the last tick's move is still to be drawn. */
  private restOf({ remembered, jumps }: Track): number {
    return remembered === this.remembered && !jumps ? 1 - this.alpha : 0;
  }

  private blend(track: Track): void {
    const { previous, blended } = track;
    const { current, fields } = this;
    const rest = this.restOf(track);
    const first = fields.rotation ? 4 : 0;
    for (let i = first; i < blended.length; i++) {
      blended[i] = current[i] - difference(previous[i], current[i], fields.periods[i]) * rest;
    }
    if (!fields.rotation) return;
    const { turn } = this;
    blendQuaternion(current, rest > 0 ? previous : current, 0, { fraction: rest }, turn, 0);
    if (!normaliseQuaternion(turn, 0)) turn.set(current.subarray(0, 4));
    // An engine may give either sign for one rotation, and a fading error is added to the sign that was last drawn.
    const sign = dot(turn, 0, blended, 0) < 0 ? -1 : 1;
    for (let i = 0; i < 4; i++) blended[i] = sign * turn[i];
  }

  private moveOf({ previous, remembered }: Track): Float64Array {
    return this.linear((i) => (remembered === this.remembered ? difference(previous[i], this.current[i], 0) : 0));
  }

  /** A move along the linear fields. It lasts until the next call. */
  private linear(component: (field: number) => number): Float64Array {
    const move = this.move;
    for (let i = 0; i < move.length; i++) move[i] = this.fields.isLinear[i] ? component(i) : 0;
    return move;
  }

  /** Visits each entity, with its numbers in `current`. */
  private each(world: World, visit: (track: Track, entity: Entity, id: string) => void): void {
    const one = (entity: Entity | undefined, key: string | number) => {
      if (!entity) return;
      const id = String(key);
      let track = this.tracks.get(id);
      if (!track) {
        track = {
          previous: new Float64Array(this.row.length),
          blended: new Float64Array(this.row.length),
          held: [],
          fade: new ErrorFade(this.fields),
          motion: new Motion(this.limits, true),
          jumps: false,
          age: this.isFresh ? Infinity : 0,
          remembered: -1,
          judged: -1,
          drawn: -1,
        };
        this.tracks.set(id, track);
      }
      this.fields.read(entity, this.current);
      visit(track, entity, id);
    };
    const all = this.select(world);
    if (all instanceof Map) all.forEach(one);
    else if (Array.isArray(all)) for (let i = 0; i < all.length; i++) one(all[i], all[i]?.id ?? i);
    else for (const key in all) one((all as Record<string, Entity>)[key], key);
  }
}
