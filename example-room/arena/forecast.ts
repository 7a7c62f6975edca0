import { drawnQueries, type Net, predictSpawn } from "colyseus-netcode/client";
import type { Blast, Fired } from "./events.js";
import type { Game } from "./game.js";
import { walls } from "./map.js";
import { along, placeAt, weapons } from "./weapons.js";

export interface Forecasts {
  fired(fired: Fired, hitboxes: string[]): void;
  blast(blast: Blast): void;
}

/** Shows the player's own shots as `step` raises them, a round trip before the server's verdicts. */
export function forecastShots(net: Net<Game>, show: Forecasts): void {
  const drawn = drawnQueries(net, walls);
  const by = net.room.sessionId;

  net.on("effect", (effect) => {
    const { name, data: shot } = effect;
    if (name === "rocket") {
      const flight = drawn.launch(shot, weapons.rocket);
      const rocket = predictSpawn(net, effect, "rockets", placeAt(flight.position), flight);
      const stop = net.on("update", () => {
        if (!flight.done) return;
        stop();
        if (rocket.status !== "withdrawn") show.blast({ by, point: flight.position });
      });
      return show.fired({ by, ends: [] }, []);
    }

    const { range } = weapons[name];
    const hitboxes: string[] = [];
    // The effect's seed gives the same pellets that the server will test.
    const directions = name === "shotgun" ? drawn.spread(shot.direction, effect, weapons.shotgun) : [shot.direction];
    const ends = directions.map((direction): Fired["ends"][number] => {
      const ray = { origin: shot.origin, direction };
      const hit = drawn.raycast(ray, { range });
      const wall = drawn.raycastWalls(ray, { range });
      if (hit) hitboxes.push(hit.hitbox);
      return { point: (hit ?? wall)?.point ?? along(ray, range), on: hit ? "player" : wall ? "wall" : "nothing" };
    });
    show.fired({ by, ends }, hitboxes);
  });
}
