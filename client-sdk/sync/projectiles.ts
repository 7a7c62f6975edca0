import type { NetcodeDefinition } from "../../src/definition/definition.js";
import { offset, type Vec3 } from "../../src/geometry/vector.js";
import { viewAt } from "../../src/history/picture.js";
import type { Flight } from "../../src/hits/ballistics.js";
import { lineBetween } from "../../src/hits/line.js";
import { toHit } from "../../src/hits/queries.js";
import { readLine } from "../../src/hits/read.js";
import type { Viewpoint } from "../../src/hits/scene.js";
import type { Selection } from "../../src/hits/search.js";
import { checkFlight, Trajectory } from "../../src/hits/trajectory.js";
import type { Hit, HitType, WallHit } from "../../src/hits/types.js";
import type { AddOnHost } from "./add-on-host.js";
import type { StepEffect } from "./outbox.js";
import { SharedFlight } from "./shared-flight.js";

/** News of another's shot comes late. It is drawn from the muzzle at this many times its speed, until it has caught up. */
const CATCH_UP = 3;

/** A projectile, flown as the server will fly it. Each `net.update` moves it on. */
export interface DrawnProjectile<
  Game extends NetcodeDefinition = NetcodeDefinition,
  Type extends string = HitType<Game>,
> {
  /** Where it is, or where it ended. */
  readonly position: Vec3;
  readonly velocity: Vec3;
  readonly flightMs: number;
  readonly done: boolean;
  /** What ended it. With neither, its time ran out or it was stopped. */
  readonly hit: Hit<Game, Type> | undefined;
  readonly wall: WallHit | undefined;
  /** Ends it where it is. */
  stop(): void;
}

/** The server passes a projectile through what its shooter owned at the launch, whoever has that later. */
function withOwnersKept(source: Viewpoint["source"]): Viewpoint["source"] {
  const owners = new Map<object, string | undefined>();
  for (const { table } of source.hits.scene.rigs) {
    if (table.layout.spec.owner) for (const life of table.current) owners.set(life.entity, source.ownerOf(life));
  }
  return { ...source, ownerOf: (life) => (owners.has(life.entity) ? owners.get(life.entity) : source.ownerOf(life)) };
}

/** `picture` is what is on screen of the past. `heard` is the effect of a shot that is not this client's. */
export function launchDrawn(
  host: AddOnHost,
  { source, picture, shooter }: Viewpoint,
  game: NetcodeDefinition,
  shot: unknown,
  options: Flight & Selection,
  heard: StepEffect | undefined,
): DrawnProjectile {
  const { stream } = host;
  const { scene } = source.hits;
  const flight = checkFlight(options, scene.flat);
  const aim = readLine(shot, scene.flat, 0, flight.radius);
  const { history, leadMs } = picture;
  const meetsShared = heard || stream?.predictor.entities.some(({ isOther }) => isOther);
  const shared = stream && picture.from && meetsShared ? new SharedFlight(stream, game, heard) : undefined;
  const other = shared?.other?.life;
  const startMs = picture.timeMs - (heard && shared ? shared.drawnMs : 0);
  const view = { source: withOwnersKept(source), picture, shooter: heard ? other && source.ownerOf(other) : shooter };
  const pictureAt = (timeMs: number) => {
    const past = picture.at(viewAt(history, timeMs)).ahead(leadMs);
    return shared?.over(past, timeMs - startMs) ?? past;
  };
  // Where victims will be is not on this screen yet, so only the server can end such a flight on one.
  const selection = flight.favour === "victim" ? { ...options, types: [] } : options;
  const timeline = { startMs, tickMs: game.tickMs, shared, view, pictureAt };
  const trajectory = new Trajectory(timeline, aim ?? lineBetween([0, 0, 0], [0, 0, 0]), flight, selection);

  /** How far it is drawn from its path, so that it leaves a shooter who has moved on since. */
  let aside: Vec3 | undefined;

  if (aim && stream && picture.from) {
    // The playout clock runs on while late frames freeze the picture, and so does the projectile.
    const { playout } = stream;
    const launchedMs = playout.starved ? playout.timeMs : Math.min(startMs, playout.timeMs);
    const muzzle = heard && shared?.trackMuzzle(host);
    let first: { lateMs: number; aside: Vec3 } | undefined;
    const dueMs = () => {
      if (!muzzle || !shared) return playout.timeMs - launchedMs;
      const { drawnMs } = shared;
      first ??= { lateMs: drawnMs, aside: muzzle() };
      const leftMs = Math.max(0, first.lateMs - (CATCH_UP - 1) * (drawnMs - first.lateMs));
      aside = offset([0, 0, 0], first.aside, Math.min(1, leftMs / first.lateMs || 0));
      return drawnMs - leftMs;
    };
    const stopFlying = host.hooks.on("drawn", () => {
      if (host.stream === stream) trajectory.flyTo(dueMs(), true);
      else trajectory.stop();
      if (trajectory.ending) stopFlying();
    });
  } else trajectory.stop();

  return {
    get position() {
      return aside && !trajectory.ending ? offset(trajectory.position, aside, 1) : trajectory.position;
    },
    get velocity() {
      return trajectory.velocity;
    },
    get flightMs() {
      return trajectory.flightMs;
    },
    get done() {
      return trajectory.ending !== undefined;
    },
    get hit() {
      const contact = trajectory.ending?.contact;
      return contact && Object.assign(toHit<Hit>(view, contact), trajectory.cost);
    },
    get wall() {
      return trajectory.ending?.wall;
    },
    stop: () => trajectory.stop(),
  };
}
