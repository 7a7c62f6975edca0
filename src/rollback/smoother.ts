import { difference } from "../shared/sampling.js";

/** A map, array or record of entities. An array's entities are known by their `id`, or else by their index. */
export type EntityCollection<Entity> =
  ReadonlyMap<string | number, Entity> | readonly Entity[] | Record<string, Entity>;

/** How each numeric field blends. Angles go the short way round, in radians or in degrees. */
export type SmoothFields<Entity> = {
  readonly [Field in keyof Entity as Entity[Field] extends number ? Field : never]?: "linear" | "angle" | "degrees";
};

/** Options for `match.smooth`. */
export interface SmoothOptions {
  /** A move this long in one tick, or a correction this large, is shown at once. By default none is. */
  readonly snapDistance?: number;
}

/** A correction shrinks by a factor of e in this time: quick enough to be gone before the next, and still seen to glide. */
const FADE_MS = 60;
const PERIODS = { linear: 0, angle: 2 * Math.PI, degrees: 360 };

type Values = Record<string, number>;

interface Track {
  /** One for each field: its value a tick ago, as last blended, and the correction that is still fading. */
  readonly previous: number[];
  readonly blended: number[];
  readonly error: number[];
  /** The passes that last set `previous` and `blended`. */
  remembered: number;
  drawn: number;
}

/** Blends entities between the last two ticks, and glides over the jump that a rollback makes. */
export class Smoother<World, Entity extends object> {
  /** Copies of the entities, with their fields as they should be drawn. */
  readonly entities = new Map<string, Entity>();
  readonly #tracks = new Map<string, Track>();
  readonly #names: string[];
  readonly #periods: number[];
  readonly #snapDistance: number;
  #remembered = 0;
  #drawn = 0;
  #alpha = 0;

  constructor(
    private readonly select: (world: World) => EntityCollection<Entity>,
    fields: SmoothFields<Entity>,
    { snapDistance = Infinity }: SmoothOptions = {},
  ) {
    this.#snapDistance = snapDistance;
    this.#names = Object.keys(fields);
    this.#periods = Object.entries(fields).map(([name, kind]) => {
      if (Object.hasOwn(PERIODS, kind as string)) return PERIODS[kind as keyof typeof PERIODS];
      throw new Error(`smooth: field "${name}" cannot be "${kind}". Use "linear", "angle" or "degrees".`);
    });
  }

  /** Call with the world just before the last step. */
  remember(world: World): void {
    this.#remembered++;
    this.#each(world, (track, values) => {
      track.remembered = this.#remembered;
      for (let i = 0; i < this.#names.length; i++) track.previous[i] = values[this.#names[i]];
    });
  }

  /** Call when the tick that was last drawn has been simulated again. */
  correct(world: World): void {
    this.#each(world, (track, values) => {
      if (track.drawn !== this.#drawn) return;
      const before = [...track.blended];
      this.#blend(track, values);
      for (let i = 0; i < before.length; i++)
        track.error[i] += difference(track.blended[i], before[i], this.#periods[i]);
      if (!(this.#length((i) => track.error[i]) < this.#snapDistance)) track.error.fill(0);
    });
  }

  /** Fills `entities`, for a moment `alpha` of the way from the tick before to this one. */
  draw(world: World, alpha: number, elapsedMs: number): void {
    const fade = Math.exp(-elapsedMs / FADE_MS);
    this.#alpha = alpha;
    this.#drawn++;
    this.#each(world, (track, values, id) => {
      const entity = { ...values };
      track.drawn = this.#drawn;
      this.#blend(track, values);
      for (let i = 0; i < this.#names.length; i++) {
        track.error[i] = Math.abs(track.error[i]) > 1e-9 ? track.error[i] * fade : 0;
        entity[this.#names[i]] = track.blended[i] + track.error[i];
      }
      this.entities.set(id, entity as Entity);
    });
    for (const [id, track] of this.#tracks) {
      if (track.drawn === this.#drawn) continue;
      this.#tracks.delete(id);
      this.entities.delete(id);
    }
  }

  /** Forgets the past, after a jump in time. */
  reset(): void {
    this.#tracks.clear();
    this.entities.clear();
  }

  #blend(track: Track, values: Values): void {
    const names = this.#names;
    const move = (i: number) => difference(track.previous[i], values[names[i]], this.#periods[i]);
    const blends = track.remembered === this.#remembered && this.#length(move) < this.#snapDistance;
    for (let i = 0; i < names.length; i++) {
      track.blended[i] = blends ? values[names[i]] - move(i) * (1 - this.#alpha) : values[names[i]];
    }
  }

  /** Over the linear fields. */
  #length(component: (field: number) => number): number {
    let squares = 0;
    for (let i = 0; i < this.#periods.length; i++) if (!this.#periods[i]) squares += component(i) ** 2;
    return Math.sqrt(squares);
  }

  #each(world: World, visit: (track: Track, values: Values, id: string) => void): void {
    const one = (entity: Entity | undefined, key: string | number) => {
      if (!entity) return;
      const id = String(key);
      let track = this.#tracks.get(id);
      if (!track) {
        const zeros = () => this.#names.map(() => 0);
        track = { previous: zeros(), blended: zeros(), error: zeros(), remembered: -1, drawn: -1 };
        this.#tracks.set(id, track);
      }
      visit(track, entity as Values, id);
    };
    const all = this.select(world);
    if (all instanceof Map) all.forEach(one);
    else if (Array.isArray(all)) for (let i = 0; i < all.length; i++) one(all[i], all[i]?.id ?? i);
    else for (const key in all) one((all as Record<string, Entity>)[key], key);
  }
}
