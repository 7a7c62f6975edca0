import { lengthOf, Motion, MotionLimits } from "../history/motion.js";
import { difference } from "../history/sampling.js";
import { ErrorFade, keptAfter } from "../prediction/error-fade.js";

/** A map, array or record of entities. An array's entities are known by their `id`, or else by their index. */
export type EntityCollection<Entity> =
  ReadonlyMap<string | number, Entity> | readonly Entity[] | Record<string, Entity>;

/** How each numeric field blends. Angles go the short way round, in radians or in degrees. */
export type SmoothFields<Entity> = {
  readonly [Field in keyof Entity as Entity[Field] extends number ? Field : never]?: "linear" | "angle" | "degrees";
};

/** Options for `match.smooth`. */
export interface SmoothOptions {
  /** A move this long in one tick, or a correction this large, is shown at once. By default, one that looks like a teleport is. */
  readonly snapDistance?: number;
}

const PERIODS = { linear: 0, angle: 2 * Math.PI, degrees: 360 };
/** What `Motion` is told that a move took. It only sets how soon a speed is forgotten. */
const TICK_MS = 1000 / 60;

type Values = Record<string, number>;

interface Track {
  /** One for each field: its value a tick ago, and as last blended. */
  readonly previous: Float64Array;
  readonly blended: Float64Array;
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
  private readonly names: string[];
  private readonly periods: number[];
  private readonly limits: MotionLimits;
  /** Rows to work in. */
  private readonly row: Float64Array;
  private readonly move: Float64Array;
  private remembered = 0;
  private drawn = 0;
  private alpha = 0;
  private isFresh = true;

  constructor(
    private readonly select: (world: World) => EntityCollection<Entity>,
    fields: SmoothFields<Entity>,
    { snapDistance }: SmoothOptions = {},
  ) {
    // A move of exactly `snapDistance` counts.
    this.limits = new MotionLimits(0, snapDistance && snapDistance * (1 - Number.EPSILON));
    this.names = Object.keys(fields);
    this.periods = Object.entries(fields).map(([name, kind]) => {
      if (Object.hasOwn(PERIODS, kind as string)) return PERIODS[kind as keyof typeof PERIODS];
      throw new Error(`smooth: field "${name}" cannot be "${kind}". Use "linear", "angle" or "degrees".`);
    });
    this.row = new Float64Array(this.names.length);
    this.move = new Float64Array(this.names.length);
  }

  /** Call with the world just before the last step. */
  remember(world: World): void {
    this.remembered++;
    this.each(world, (track, values) => {
      track.remembered = this.remembered;
      for (let i = 0; i < this.names.length; i++) track.previous[i] = values[this.names[i]];
    });
  }

  /** Call when the last `ticks` ticks, up to the one that was last drawn, have been simulated again. */
  correct(world: World, ticks: number): void {
    const was = this.row;
    this.each(world, (track, values) => {
      if (track.drawn !== this.drawn) return;
      const { blended, fade, motion } = track;
      const move = this.moveOf(track, values);
      const moved = lengthOf(move);
      track.jumps = motion.revise(move, track.jumps);
      track.judged = this.remembered;
      was.set(blended);
      this.blend(track, values);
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
    this.each(world, (track, values, id) => {
      const entity = { ...values };
      track.drawn = this.drawn;
      if (track.remembered === this.remembered && track.judged !== this.remembered) {
        track.judged = this.remembered;
        track.jumps = track.motion.add(this.moveOf(track, values), TICK_MS);
        track.age++;
      }
      this.blend(track, values);
      row.set(track.blended);
      track.fade.apply(row, kept);
      for (let i = 0; i < row.length; i++) entity[this.names[i]] = row[i];
      this.entities.set(id, entity as Entity);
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

  private blend({ previous, blended, remembered, jumps }: Track, values: Values): void {
    const rest = remembered === this.remembered && !jumps ? 1 - this.alpha : 0;
    for (let i = 0; i < blended.length; i++) {
      const value = values[this.names[i]];
      blended[i] = value - difference(previous[i], value, this.periods[i]) * rest;
    }
  }

  private moveOf({ previous, remembered }: Track, values: Values): Float64Array {
    return this.linear((i) => (remembered === this.remembered ? difference(previous[i], values[this.names[i]], 0) : 0));
  }

  /** A move along the linear fields. It lasts until the next call. */
  private linear(component: (field: number) => number): Float64Array {
    const move = this.move;
    for (let i = 0; i < move.length; i++) move[i] = this.periods[i] ? 0 : component(i);
    return move;
  }

  private each(world: World, visit: (track: Track, values: Values, id: string) => void): void {
    const one = (entity: Entity | undefined, key: string | number) => {
      if (!entity) return;
      const id = String(key);
      let track = this.tracks.get(id);
      if (!track) {
        track = {
          previous: new Float64Array(this.names.length),
          blended: new Float64Array(this.names.length),
          fade: new ErrorFade({ periods: this.periods }),
          motion: new Motion(this.limits, true),
          jumps: false,
          age: this.isFresh ? Infinity : 0,
          remembered: -1,
          judged: -1,
          drawn: -1,
        };
        this.tracks.set(id, track);
      }
      visit(track, entity as Values, id);
    };
    const all = this.select(world);
    if (all instanceof Map) all.forEach(one);
    else if (Array.isArray(all)) for (let i = 0; i < all.length; i++) one(all[i], all[i]?.id ?? i);
    else for (const key in all) one((all as Record<string, Entity>)[key], key);
  }
}
