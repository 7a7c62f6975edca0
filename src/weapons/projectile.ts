import { offset, type Vec3 } from "../geometry/vector.js";
import { badOption } from "../hits/bad-option.js";
import { projectileAt } from "../hits/ballistics.js";
import { castWalls } from "../hits/cast.js";
import { flyStep } from "../hits/flight.js";
import { lineBetween } from "../hits/line.js";
import { type NearMiss, nearestMiss } from "../hits/near-miss.js";
import { readVector } from "../hits/read.js";
import type { Contact } from "../hits/search.js";
import type { Line, WallHit } from "../hits/types.js";
import type { ShotJudge } from "./shot-judge.js";
import type { Flight, MissVerdict, Verdict } from "./verdict.js";

const LIFETIME_MS = 10_000;
/** A projectile stops this share of a step short of a wall, so that a blast there is on the near side of it. */
const STANDOFF = 1e-3;
/** Less time than this is rounding, and is not worth a step. */
const INSTANT_MS = 1e-6;

/** How a flight ended. With neither a contact nor a wall, its lifetime ran out. */
interface Ending {
  readonly line: Line;
  readonly contact?: Contact;
  readonly wall?: WallHit;
}

/** What `seen.launch` gives. `World` is the kind of picture that its `seen` is. */
export class FlyingProjectile<World = unknown> {
  position: Vec3;
  flightMs = 0;
  done: boolean;
  readonly refused: MissVerdict | undefined;
  /** Its place among the launches of one action. */
  index = 0;
  /** The room's time at launch. */
  readonly launchedMs: number;
  /** The time of the picture at launch. */
  private readonly startMs: number;
  private readonly aim: Line;
  private readonly flight: Required<Flight> & { gravity: Vec3 };
  private flown = 0;
  private lastStep: Line;
  private ending: Ending | undefined;

  constructor(
    readonly judge: ShotJudge,
    shot: unknown,
    options: Flight,
    private readonly seenAt: (timeMs: number) => World,
  ) {
    const { speed, radius = 0, lifetimeMs = LIFETIME_MS } = options;
    const gravity = readVector(options.gravity ?? [0, 0, 0], judge.source.hits.scene.flat);
    if (!(speed >= 0 && speed < Infinity)) throw badOption("speed", speed, "units a second, 0 or more");
    if (!gravity) throw badOption("gravity", options.gravity, "a vector such as [0, -9.8, 0]");
    if (!(lifetimeMs > 0 && lifetimeMs < Infinity)) throw badOption("lifetimeMs", lifetimeMs, "a finite time above 0");
    const line = judge.admit(shot, 0, radius);
    this.refused = "hit" in line ? judge.announce(line) : undefined;
    this.done = "hit" in line;
    this.aim = this.lastStep = "hit" in line ? lineBetween([0, 0, 0], [0, 0, 0]) : line;
    this.position = [...this.aim.origin];
    this.flight = { speed, gravity, radius, lifetimeMs };
    this.launchedMs = judge.source.nowMs;
    this.startMs = judge.picture.timeMs;
  }

  get isFlying(): boolean {
    return !this.done && !this.ending;
  }

  get velocity(): Vec3 {
    const { speed, gravity } = this.flight;
    return offset(offset([0, 0, 0], this.aim.direction, speed), gravity, this.flightMs / 1000);
  }

  get seen(): World {
    return this.seenAt(this.startMs + this.flightMs);
  }

  step(): Verdict | undefined {
    this.catchUp();
    if (this.done || !this.ending) return undefined;
    this.done = true;
    const { line, contact, wall } = this.ending;
    const { judge } = this;
    return judge.announce(
      contact ? this.settle(contact, line) : judge.miss(wall ? "blocked" : "out-of-range", line, { wall }),
    );
  }

  /** Flies on to the room's present, and keeps the result for `step` or `claim`. */
  catchUp(): void {
    this.flyTo(this.judge.source.nowMs - this.launchedMs);
  }

  /** Ends its lifetime now. */
  expire(): void {
    this.catchUp();
    this.ending ??= { line: this.lastStep };
  }

  /** Where the room's present lies on its timeline. */
  get presentMs(): number {
    return this.startMs + this.judge.source.nowMs - this.launchedMs;
  }

  /** Judges the shooter's claim that it has hit by a time on its timeline. */
  claim(target: string | undefined, timeMs: number): Verdict {
    const { judge } = this;
    const untilMs = Math.max(timeMs - this.startMs, this.flightMs);
    this.flyTo(untilMs);
    this.done = true;
    const { contact, wall } = this.ending ?? {};
    const line = this.lastStep;
    if (contact && (target === undefined || contact.life.id === target)) return this.settle(contact, line);
    if (target === undefined)
      return judge.miss(wall ? "blocked" : this.ending ? "out-of-range" : "missed", line, { wall });
    const near = this.closestTo(target, untilMs);
    if (!near) return judge.miss("absent", line, { wall });
    if (near.gap > 0 || !this.ending) return judge.miss("missed", line, { life: near.life, missedBy: near.gap, wall });
    return judge.miss(contact || wall ? "blocked" : "out-of-range", line, { life: near.life, wall });
  }

  private settle(contact: Contact, line: Line): Verdict {
    this.moveView(this.flightMs);
    return this.judge.settle(contact, line);
  }

  private moveView(flightMs: number): void {
    const { judge } = this;
    judge.picture = judge.source.pictureAt(this.startMs + flightMs, judge.shooter);
  }

  private lineOf(fromMs: number, toMs: number): Line {
    const { aim, flight } = this;
    return lineBetween(projectileAt(aim, flight, fromMs), projectileAt(aim, flight, toMs), flight.radius);
  }

  private flyTo(flightMs: number): void {
    const { history, game } = this.judge.source;
    const endMs = Math.min(flightMs, this.flight.lifetimeMs);
    while (this.isFlying && this.flightMs < endMs - INSTANT_MS) {
      // Entities move in straight lines only between two frames, so no step crosses one.
      const next = history.frame((history.frameAt(this.startMs + this.flightMs + INSTANT_MS)?.number ?? -1) + 1);
      const frameMs = next ? next.timeMs - this.startMs : Infinity;
      this.takeStep(Math.min(endMs, this.flightMs + game.tickMs, Math.max(frameMs, this.flightMs + INSTANT_MS)));
    }
    if (this.flightMs >= this.flight.lifetimeMs - INSTANT_MS) this.ending ??= { line: this.lastStep };
  }

  private takeStep(toMs: number): void {
    const { judge, flightMs, flown } = this;
    const line = this.lineOf(flightMs, toMs);
    this.moveView((flightMs + toMs) / 2);
    // Rounding must not put the start in the frame before, from which `simulate` may give another place.
    const startMs = Math.max(this.startMs + flightMs, judge.picture.from?.timeMs ?? 0);
    const start = judge.source.pictureAt(startMs, judge.shooter);
    const wall = castWalls(judge, line, judge.weapon);
    const open = wall ? wall.distance / line.range || 0 : 1;
    const contact = flyStep(judge, { line, start, open }, judge.weapon);
    const share = contact ? contact.entry : wall ? open - STANDOFF : 1;
    this.lastStep = line;
    this.position = offset(line.origin, line.direction, share * line.range);
    this.flightMs += Math.max(0, share) * (toMs - flightMs);
    this.flown += share * line.range;
    if (contact) this.ending = { line, contact: { ...contact, distance: flown + contact.distance * line.range } };
    else if (wall) this.ending = { line, wall: { ...wall, distance: flown + wall.distance } };
  }

  /** How near the unobstructed path came to an entity, over as much of it as history still holds. */
  private closestTo(id: string, untilMs: number): NearMiss | undefined {
    const { judge } = this;
    const { history, game } = judge.source;
    let closest: NearMiss | undefined;
    for (let ms = Math.max(0, (history.frames[0]?.timeMs ?? 0) - this.startMs); ms <= untilMs; ms += game.tickMs) {
      this.moveView(ms + game.tickMs / 2);
      const near = nearestMiss(judge, this.lineOf(ms, ms + game.tickMs), judge.weapon, id);
      if (near && !(closest && closest.gap <= near.gap)) closest = near;
    }
    return closest;
  }
}
