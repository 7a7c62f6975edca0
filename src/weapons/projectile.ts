import type { Vec3 } from "../geometry/vector.js";
import type { Picture } from "../history/picture.js";
import type { Flight } from "../hits/ballistics.js";
import { lineBetween } from "../hits/line.js";
import { type NearMiss, nearestMiss } from "../hits/lineup.js";
import type { Contact } from "../hits/search.js";
import { checkFlight, Trajectory } from "../hits/trajectory.js";
import type { Line } from "../hits/types.js";
import { type FlightNotes, flightNotes } from "./flight-notes.js";
import type { Rewind } from "./rewind.js";
import type { ShotJudge } from "./shot-judge.js";
import type { MissVerdict, Verdict } from "./verdict.js";

/** A flight waits this long for the frames that it is to be tested against. A room may have stopped patching. */
const MAX_WAIT_MS = 250;

/** What `seen.launch` gives. `World` is the kind of picture that its `seen` is. */
export class FlyingProjectile<World = unknown> implements FlightNotes {
  caught: FlightNotes["caught"] = [];
  done: boolean;
  readonly refused: MissVerdict | undefined;
  /** Its place among the launches of one action. */
  index = 0;
  /** The room's time at launch. */
  readonly launchedMs: number;
  /** Where its timeline starts, and how far ahead of that the shooter drew simulated entities. */
  private readonly startMs: number;
  private readonly leadMs: number;
  /** Whether somebody's screen will show the frames to come, so that it must be tested against those. */
  private readonly waits: boolean;
  private readonly shared: Rewind["shared"];
  private readonly trajectory: Trajectory;

  constructor(
    readonly judge: ShotJudge,
    shot: unknown,
    options: Flight,
    private readonly worldOf: (picture: Picture) => World,
  ) {
    const { source, picture, rewind, weapon } = judge;
    const flight = checkFlight(options, source.hits.scene.flat);
    const line = judge.admit(shot, 0, flight.radius);
    const isVictims = flight.favour === "victim";
    this.refused = "hit" in line ? judge.announce(line) : undefined;
    this.done = "hit" in line;
    this.launchedMs = source.nowMs;
    this.startMs = isVictims ? source.nowMs : picture.timeMs;
    this.leadMs = isVictims ? 0 : picture.leadMs;
    this.waits = isVictims || (rewind.action !== undefined && (judge.adjusted ?? "shared") === "shared");
    this.shared = isVictims || judge.picture !== rewind.picture ? undefined : rewind.shared;
    const { startMs, shared } = this;
    this.trajectory = new Trajectory(
      { startMs, shared, tickMs: source.game.tickMs, view: judge, pictureAt: (ms) => this.pictureAt(ms) },
      "hit" in line ? lineBetween([0, 0, 0], [0, 0, 0]) : line,
      flight,
      weapon,
    );
  }

  get position(): Vec3 {
    return this.trajectory.position;
  }

  get velocity(): Vec3 {
    return this.trajectory.velocity;
  }

  get flightMs(): number {
    return this.trajectory.flightMs;
  }

  get isFlying(): boolean {
    return !this.done && !this.trajectory.ending;
  }

  get seen(): World {
    return this.worldOf(this.pictureAt(this.startMs + this.flightMs));
  }

  step(): Verdict | undefined {
    this.catchUp();
    const { judge, trajectory } = this;
    if (this.done || !trajectory.ending) return undefined;
    this.done = true;
    const { line, contact, wall } = trajectory.ending;
    flightNotes.set(line, this);
    return judge.announce(
      contact ? this.settle(contact, line) : judge.miss(wall ? "blocked" : "out-of-range", line, { wall }),
    );
  }

  /** Flies on to the room's present, and keeps the result for `step` or `claim`. */
  catchUp(): void {
    if (this.done) return;
    const { nowMs, history } = this.judge.source;
    const waits = this.waits && this.presentMs - (history.newest?.timeMs ?? 0) < MAX_WAIT_MS;
    this.trajectory.flyTo(nowMs - this.launchedMs, waits);
  }

  /** Ends its lifetime now. */
  expire(): void {
    this.trajectory.flyTo(this.judge.source.nowMs - this.launchedMs, false);
    this.trajectory.stop();
  }

  /** Where the room's present lies on its timeline. */
  get presentMs(): number {
    return this.startMs + this.judge.source.nowMs - this.launchedMs;
  }

  /** Judges the shooter's claim that it has hit by a time on its timeline. */
  claim(target: string | undefined, timeMs: number): Verdict {
    const { judge, trajectory } = this;
    const untilMs = Math.max(timeMs - this.startMs, this.flightMs);
    trajectory.flyTo(untilMs, false);
    this.done = true;
    const { ending, lastStep: line } = trajectory;
    const { contact, wall } = ending ?? {};
    if (contact && (target === undefined || contact.life.id === target)) return this.settle(contact, line);
    if (target === undefined) return judge.miss(wall ? "blocked" : ending ? "out-of-range" : "missed", line, { wall });
    const near = this.closestTo(target, untilMs);
    if (!near) return judge.miss("absent", line, { wall });
    if (near.gap > 0 || !ending) return judge.miss("missed", line, { life: near.life, missedBy: near.gap, wall });
    return judge.miss(contact || wall ? "blocked" : "out-of-range", line, { life: near.life, wall });
  }

  nearest(): NearMiss | undefined {
    const { judge } = this;
    const { picture } = judge;
    const near = this.closestTo(undefined, this.flightMs - judge.source.game.tickMs);
    judge.picture = picture;
    return near;
  }

  private settle(contact: Contact, line: Line): Verdict {
    this.judge.picture = this.pictureAt(this.startMs + this.flightMs);
    return this.judge.settle(contact, line, this.trajectory.cost);
  }

  private pictureAt(timeMs: number): Picture {
    const { source, shooter } = this.judge;
    const past = source.pictureAt(timeMs, shooter).ahead(this.leadMs);
    return this.shared?.over(past) ?? past;
  }

  /** How near the unobstructed path came to an entity, over as much of it as history still holds. */
  private closestTo(id: string | undefined, untilMs: number): NearMiss | undefined {
    const { judge } = this;
    const { history, game } = judge.source;
    let closest: NearMiss | undefined;
    for (let ms = Math.max(0, (history.frames[0]?.timeMs ?? 0) - this.startMs); ms <= untilMs; ms += game.tickMs) {
      judge.picture = this.pictureAt(this.startMs + ms + game.tickMs / 2);
      const near = nearestMiss(judge, this.trajectory.lineOf(ms, ms + game.tickMs), judge.weapon, id);
      if (near && !(closest && closest.gap <= near.gap)) closest = near;
    }
    return closest;
  }
}
