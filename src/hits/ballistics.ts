import { normalise, offset, toVec3, type Vec3, type Vector } from "../geometry/vector.js";
import type { Aim, Penetrating } from "./types.js";

/** How a projectile flies. */
export interface Ballistics {
  /** At launch, in units a second. */
  readonly speed: number;
  /** In units a second squared, such as `[0, -9.8, 0]`. None by default. */
  readonly gravity?: Vector;
}

/** What `launch` takes, on the server and on the client. */
export interface Flight extends Ballistics, Penetrating {
  /** Above 0, the projectile is a ball. */
  readonly radius?: number;
  /** 10 s by default. */
  readonly lifetimeMs?: number;
  /** Whose screen its verdict agrees with. The shooter's by default. */
  readonly favour?: "shooter" | "victim";
}

/** Where a projectile is after `flightMs`. The server flies the same path. */
export function projectileAt(aim: Aim, ballistics: Ballistics, flightMs: number): Vec3 {
  return pathOf(aim, ballistics)(flightMs);
}

/** The same for a whole flight, which reads its vectors only once. */
export function pathOf(aim: Aim, { speed, gravity }: Ballistics): (flightMs: number) => Vec3 {
  const origin = toVec3(aim.origin);
  const direction = toVec3(aim.direction);
  const pull = gravity && toVec3(gravity);
  normalise(direction);
  return (flightMs) => {
    const seconds = flightMs / 1000;
    const point = offset(origin, direction, speed * seconds);
    if (pull) for (let i = 0; i < 3; i++) point[i] += ((seconds * seconds) / 2) * pull[i];
    return point;
  };
}
