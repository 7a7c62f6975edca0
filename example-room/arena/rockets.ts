import type { Rules, Seen } from "colyseus-netcode/server";
import type { Game } from "./game.js";
import type { ArenaRoom } from "./room.js";
import { Thing } from "./state.js";
import { placeAt, type Shot, weapons } from "./weapons.js";

const { blastRadius, damage } = weapons.rocket;
const launched = new WeakMap<ArenaRoom, number>();

/** Flies a rocket on its shooter's timeline, so that it hits whoever they see it hit. */
export function launchRocket(room: ArenaRoom, by: string, shot: Shot, seen: Seen<Game>, rules: Rules): void {
  const flight = seen.launch(shot, { ...weapons.rocket, ...rules });
  if (flight.refused) return;
  launched.set(room, (launched.get(room) ?? 0) + 1);
  const id = String(launched.get(room));
  const rocket = new Thing().assign(placeAt(flight.position));
  room.state.rockets.set(id, rocket);
  // The shooter has been drawing a rocket since the click. That one stands for this.
  room.netcode.spawned(seen, rocket);

  const stop = room.netcode.onTick(() => {
    if (!flight.step()) return void rocket.assign(placeAt(flight.position));
    stop();
    room.state.rockets.delete(id);
    room.netcode.emit("blast", { by, point: flight.position });
    for (const hit of flight.seen.overlapSphere({ at: flight.position, radius: blastRadius })) {
      // It has no entity if that player has died since the moment that the shooter saw.
      if (!hit.entity) continue;
      const share = 1 - hit.distance / blastRadius;
      room.hurt(by, hit.id, Math.ceil(damage * share), { weapon: "rocket", point: hit.point, head: false });
    }
  });
}
