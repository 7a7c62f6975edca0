import { offset, type Vec3 } from "../geometry/vector.js";
import type { Picture } from "../history/picture.js";
import { badOption } from "./bad-option.js";
import { type Flight, pathOf } from "./ballistics.js";
import { castWalls, pierceWalls } from "./cast.js";
import { flyStep } from "./flight.js";
import { lineBetween } from "./line.js";
import type { Passage } from "./penetration.js";
import { readVector } from "./read.js";
import type { Viewpoint } from "./scene.js";
import type { Contact, Selection } from "./search.js";
import type { Line, Pierced, WallCost, WallHit } from "./types.js";

const LIFETIME_MS = 10_000;
/** A projectile stops this share of a step short of a wall, so that a blast there is on the near side of it. */
const STANDOFF = 1e-3;
/** Less time than this is rounding, and is not worth a step. */
const INSTANT_MS = 1e-6;

/** How a flight ended. With neither a contact nor a wall, its lifetime ran out. */
export interface Ending {
  readonly flightMs: number;
  readonly position: Vec3;
  readonly line: Line;
  readonly contact?: Contact;
  readonly wall?: WallHit;
}

/** The ticks of the shared entities that a projectile flies among. */
export interface SharedTimeline {
  /** The moment of the launch. */
  readonly startTick: number;
  /** How much of the flight the ticks so far cover. */
  readonly knownMs: number;
}

/** The stretch of history that a projectile flies through. */
export interface Timeline {
  readonly startMs: number;
  readonly tickMs: number;
  readonly shared?: SharedTimeline;
  /** Its picture is moved on with each step. */
  readonly view: Omit<Viewpoint, "picture"> & { picture: Picture };
  pictureAt(timeMs: number): Picture;
}

/** A flight with its defaults. Throws if it makes no sense. */
export function checkFlight(options: Flight, flat: boolean) {
  const { speed, radius = 0, lifetimeMs = LIFETIME_MS, favour = "shooter" } = options;
  const gravity = readVector(options.gravity ?? [0, 0, 0], flat);
  if (!(speed >= 0 && speed < Infinity)) throw badOption("speed", speed, "units a second, 0 or more");
  if (!gravity) throw badOption("gravity", options.gravity, "a vector such as [0, -9.8, 0]");
  if (!(lifetimeMs > 0 && lifetimeMs < Infinity)) throw badOption("lifetimeMs", lifetimeMs, "a finite time above 0");
  if (favour !== "shooter" && favour !== "victim") throw badOption("favour", favour, '"shooter" or "victim"');
  return { speed, gravity, radius, lifetimeMs, favour };
}

/**
 * Flies one projectile. Its steps depend on the frames and not on when it is asked, so a client and the server find the
 * same ending.
 */
export class Trajectory {
  position: Vec3;
  flightMs = 0;
  /** Set once `flightMs` has reached it. */
  ending: Ending | undefined;
  lastStep: Line;
  /** How much of the flight has been tested, and what that found. */
  private testedMs = 0;
  private found: Ending | undefined;
  private readonly positionAt: (flightMs: number) => Vec3;
  private flown = 0;
  private power = 1;
  private readonly pierced: Pierced[] = [];

  constructor(
    private readonly timeline: Timeline,
    private readonly aim: Line,
    private readonly flight: ReturnType<typeof checkFlight>,
    private readonly selection: Selection,
  ) {
    this.position = [...aim.origin];
    this.lastStep = aim;
    this.positionAt = pathOf(aim, flight);
  }

  get velocity(): Vec3 {
    const { speed, gravity } = this.flight;
    return offset(offset([0, 0, 0], this.aim.direction, speed), gravity, this.flightMs / 1000);
  }

  /** Undefined unless it has `penetration`. */
  get cost(): WallCost | undefined {
    return this.selection.penetration && { power: this.power, pierced: this.pierced };
  }

  /** Past the newest frame or tick it `waits` to be tested, flying on as far as walls allow. Or else all there is at rest. */
  flyTo(flightMs: number, waits: boolean): void {
    if (this.ending) return;
    const { startMs, tickMs, view, shared } = this.timeline;
    const phaseMs = ((shared?.startTick ?? 0) % 1) * tickMs;
    const { history } = view.picture;
    const { lifetimeMs } = this.flight;
    const dueMs = Math.max(this.flightMs, Math.min(flightMs, lifetimeMs));
    while (!this.found && this.testedMs < dueMs - INSTANT_MS) {
      const fromMs = this.testedMs + INSTANT_MS;
      // Entities move in straight lines only between two frames, and shared ones between two ticks. No step crosses either.
      const next = history.frame((history.frameAt(startMs + fromMs)?.number ?? -1) + 1);
      if (!next && waits) break;
      const limitMs = next ? Math.max(next.timeMs - startMs, fromMs) : dueMs;
      const toMs = Math.min(lifetimeMs, (Math.floor((fromMs + phaseMs) / tickMs) + 1) * tickMs - phaseMs, limitMs);
      if (waits && shared && toMs > shared.knownMs + INSTANT_MS) break;
      this.takeStep(toMs);
    }
    if (this.found && this.found.flightMs <= dueMs + INSTANT_MS) {
      this.ending = this.found;
      ({ position: this.position, flightMs: this.flightMs } = this.found);
      return;
    }
    this.flightMs = dueMs;
    this.position = this.positionAt(dueMs);
    if (this.found || this.testedMs >= dueMs - INSTANT_MS) return;
    view.picture = this.timeline.pictureAt(startMs + this.testedMs);
    if (!view.source.hits.scene.hasWalls) return;
    const untested = this.lineOf(this.testedMs, dueMs);
    const { wall } = this.passWalls(untested);
    if (wall) this.position = offset(untested.origin, untested.direction, wall.distance);
  }

  /** Ends it where it is. */
  stop(): void {
    this.ending ??= { flightMs: this.flightMs, position: this.position, line: this.lastStep };
  }

  lineOf(fromMs: number, toMs: number): Line {
    return lineBetween(this.positionAt(fromMs), this.positionAt(toMs), this.flight.radius);
  }

  private takeStep(toMs: number): void {
    const { timeline, testedMs, flown } = this;
    const { view, startMs } = timeline;
    const line = this.lineOf(testedMs, toMs);
    view.picture = timeline.pictureAt(startMs + (testedMs + toMs) / 2);
    // Rounding must not put the start in the frame before, from which `simulate` may give another place.
    const start = timeline.pictureAt(Math.max(startMs + testedMs, view.picture.from?.timeMs ?? 0));
    const passage = this.passWalls(line);
    const { wall } = passage;
    const open = wall ? wall.distance / line.range || 0 : 1;
    const contact = flyStep(view, { line, start, open, muzzle: this.aim.origin }, this.selection);
    const share = contact ? contact.entry : wall ? open - STANDOFF : 1;
    if (this.selection.penetration)
      this.pay(contact ? this.passWalls({ ...line, range: share * line.range }) : passage);
    this.lastStep = line;
    this.testedMs = share === 1 ? toMs : testedMs + Math.max(0, share) * (toMs - testedMs);
    this.flown += share * line.range;
    if (!contact && !wall && toMs < this.flight.lifetimeMs - INSTANT_MS) return;
    this.found = {
      flightMs: this.testedMs,
      position: offset(line.origin, line.direction, share * line.range),
      line,
      contact: contact && { ...contact, distance: flown + contact.distance * line.range },
      wall: contact ? undefined : wall && { ...wall, distance: flown + wall.distance },
    };
  }

  private passWalls(line: Line): Passage {
    const { selection, power } = this;
    const { view } = this.timeline;
    return selection.penetration && !selection.throughWalls
      ? pierceWalls(view, line, selection.penetration, power)
      : { wall: castWalls(view, line, selection), power, pierced: [] };
  }

  private pay({ power, pierced }: Passage): void {
    this.power = power;
    // One that a later step starts inside has been listed already.
    const entered = pierced.filter(({ distance }) => distance > 0 || this.flown === 0);
    for (const wall of entered) this.pierced.push({ ...wall, distance: this.flown + wall.distance });
  }
}
