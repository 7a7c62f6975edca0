import { drawnQueries, type Net, predictSpawn } from "colyseus-netcode/client";
import type { Fired } from "./events.js";
import type { Game } from "./game.js";
import { walls } from "./map.js";
import { aim, along, type Look, rocketOn, type Shot, type Weapon, weapons } from "./weapons.js";

/** What a shot looks like at once, a round trip before the server's verdict. */
export interface Forecast {
  weapon: Weapon;
  ends: Fired["ends"];
  hitboxes: ("head" | "body")[];
}

/** The client's side of the weapons. It needs no browser, so tests fire with it too. */
export function createTrigger(net: Net<Game>) {
  const drawn = drawnQueries(net, walls);
  const readyAtMs = { rifle: 0, shotgun: 0, rocket: 0 };

  /** Fires, if the weapon is ready, at what `net.entities` shows. */
  return function pull(nowMs: number, look: Look): Forecast | undefined {
    const own = net.entities.players.get(net.room.sessionId);
    const body = net.predicted("players");
    if (!own || !body || body.raisingTicks > 0 || nowMs < readyAtMs[body.weapon]) return undefined;
    const { weapon } = body;
    const { range, minIntervalMs } = weapons[weapon];
    readyAtMs[weapon] = nowMs + minIntervalMs;

    const shot = aim(own, look);
    const action = net.send(weapon, shot);
    const forecast: Forecast = { weapon, ends: [], hitboxes: [] };
    if (weapon === "rocket") {
      predictSpawn(net, action, "rockets", rocketOn(shot, drawn.raycastWalls(shot)?.distance));
      return forecast;
    }
    // The action's seed gives the same pellets that the server will test.
    const directions = weapon === "shotgun" ? drawn.spread(shot.direction, action, weapons.shotgun) : [shot.direction];
    for (const direction of directions) {
      const ray: Shot = { origin: shot.origin, direction };
      const hit = drawn.raycast(ray, { range });
      const wall = drawn.raycastWalls(ray, { range });
      if (hit) forecast.hitboxes.push(hit.hitbox);
      forecast.ends.push({
        point: (hit ?? wall)?.point ?? along(ray, range),
        on: hit ? "player" : wall ? "wall" : "nothing",
      });
    }
    return forecast;
  };
}
