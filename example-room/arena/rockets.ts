import type { Rules, Seen } from "colyseus-netcode/server";
import type { Game } from "./game.js";
import type { ArenaRoom } from "./room.js";
import { Rocket } from "./state.js";
import { rocketOn, type Shot, weapons } from "./weapons.js";

const { speed, blastRadius, damage } = weapons.rocket;
let launched = 0;

/** Flies a rocket on its shooter's timeline, so that it hits whoever they see it hit. */
export function launchRocket(room: ArenaRoom, by: string, shot: unknown, seen: Seen<Game>, rules: Rules): void {
  const flight = seen.launch(shot, { ...weapons.rocket, ...rules });
  if (flight.refused) return;
  const id = String(++launched);
  const rocket = new Rocket();
  const follow = () => {
    const [vx, vy, vz] = flight.velocity;
    const ray: Shot = { origin: flight.position, direction: [vx / speed, vy / speed, vz / speed] };
    Object.assign(rocket, rocketOn(ray, flight.seen.raycastWalls(ray)?.distance));
  };
  follow();
  room.state.rockets.set(id, rocket);
  // The shooter has been drawing a rocket since the click. That one now hands over to this.
  room.netcode.spawned(seen, rocket);

  const stop = room.netcode.onTick(() => {
    if (!flight.step()) return follow();
    stop();
    room.state.rockets.delete(id);
    room.netcode.emit("blast", { point: flight.position });
    for (const hit of flight.seen.overlapSphere({ at: flight.position, radius: blastRadius })) {
      // It has no entity if that player has died since the moment that the shooter saw.
      if (!hit.entity) continue;
      const share = 1 - hit.distance / blastRadius;
      room.hurt(by, hit.id, Math.ceil(damage * share), { weapon: "rocket", point: hit.point, head: false });
    }
  });
}
