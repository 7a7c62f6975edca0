import type { NetcodeDefinition } from "../../src/definition/definition.js";
import type { Vec3 } from "../../src/geometry/vector.js";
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

/** The player's own projectile, flown as the server will fly it. Each `net.update` moves it on. */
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

/** `view` is what is on screen. */
export function launchDrawn(
  host: AddOnHost,
  { source, picture, shooter }: Viewpoint,
  tickMs: number,
  shot: unknown,
  options: Flight & Selection,
): DrawnProjectile {
  const { stream } = host;
  const { scene } = source.hits;
  const flight = checkFlight(options, scene.flat);
  const aim = readLine(shot, scene.flat, 0, flight.radius);
  const { history, timeMs: startMs, leadMs } = picture;
  const view = { source: withOwnersKept(source), picture, shooter };
  const pictureAt = (timeMs: number) => picture.at(viewAt(history, timeMs)).ahead(leadMs);
  // Where victims will be is not on this screen yet, so only the server can end such a flight on one.
  const selection = flight.favour === "victim" ? { ...options, types: [] } : options;
  const timeline = { startMs, tickMs, view, pictureAt };
  const trajectory = new Trajectory(timeline, aim ?? lineBetween([0, 0, 0], [0, 0, 0]), flight, selection);

  if (aim && stream && picture.from) {
    // The playout clock runs on while late frames freeze the picture, and so does the projectile.
    const { playout } = stream;
    const launchedMs = playout.starved ? playout.timeMs : Math.min(startMs, playout.timeMs);
    const stopFlying = host.hooks.on("drawn", () => {
      if (host.stream === stream) trajectory.flyTo(playout.timeMs - launchedMs, true);
      else trajectory.stop();
      if (trajectory.ending) stopFlying();
    });
  } else trajectory.stop();

  return {
    get position() {
      return trajectory.position;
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
