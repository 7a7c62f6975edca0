import { fieldCopier } from "../../definition/access.js";
import { type TrackedType, toHeld } from "../../definition/tracked-type.js";
import { keptTicks, placesOf, readValues, type Steppable, type Values } from "../../prediction/pose.js";

/** A predicted entity of the room's state. */
export interface Stepped extends Steppable {
  readonly entity: object;
}

interface Trail {
  /** Before each of its last few ticks, oldest first. */
  readonly states: Values[];
  /** As the last tick's steps left it. */
  readonly left: unknown[];
  /** How many of the states have come since the room last moved it. */
  unbroken: number;
}

interface Reader {
  readonly copy: ReturnType<typeof fieldCopier>;
  /** The places of the position among the predicted fields. */
  readonly position: readonly number[];
}

/** Shared by all rooms, so that each is compiled and optimised once. */
const readers = new WeakMap<TrackedType, Reader>();

function readerOf(layout: TrackedType): Reader {
  let reader = readers.get(layout);
  if (!reader) {
    const position = placesOf(layout, layout.numbers.slice(0, layout.dimensions)).filter((place) => place >= 0);
    readers.set(layout, (reader = { copy: fieldCopier(layout.predicted, toHeld), position }));
  }
  return reader;
}

function squaredMove(position: readonly number[], from: Values, to: Values): number {
  let squares = 0;
  for (const place of position) squares += ((to[place] as number) - (from[place] as number)) ** 2;
  return squares;
}

/** Each predicted entity's last states, from which the server works out where a client drew it. */
export class Trails {
  private readonly trails = new WeakMap<object, Trail>();

  constructor(private readonly tickMs: number) {}

  /** Call before each tick of an entity. */
  before({ entity, layout, body }: Stepped): void {
    let trail = this.trails.get(entity);
    if (!trail) this.trails.set(entity, (trail = { states: [], left: [], unbroken: 0 }));
    const { states, left } = trail;
    const { copy, position } = readerOf(layout);
    const last = states.at(-1);
    // The oldest is written over. New ones would each outlive a collection or two, and be most of its work.
    const state = states.length > keptTicks(layout, this.tickMs) ? (states.shift() as unknown[]) : [];
    copy(body, state);
    // A nudge that is shorter than its own move leaves the trail a better guess than none.
    if (last && squaredMove(position, left, state) > squaredMove(position, last, left)) trail.unbroken = 0;
    trail.unbroken++;
    states.push(state);
  }

  /** Call after each step that clients predict. */
  after({ entity, layout, body }: Stepped): void {
    const trail = this.trails.get(entity);
    if (trail) readerOf(layout).copy(body, trail.left);
  }

  forget(entity: object): void {
    this.trails.delete(entity);
  }

  whole(stepped: Steppable): readonly Values[] {
    return this.trails.get((stepped as Stepped).entity)?.states ?? [readValues(stepped)];
  }

  /** Since the room last moved it, as for a respawn. No screen drew it on the way there. */
  unbroken(stepped: Steppable): readonly Values[] {
    return this.whole(stepped).slice(-(this.trails.get((stepped as Stepped).entity)?.unbroken ?? 1));
  }
}
