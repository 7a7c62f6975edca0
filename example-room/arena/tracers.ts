import type { Verdict } from "colyseus-netcode/server";
import type { Fired } from "./events.js";
import type { Game } from "./game.js";
import { along } from "./weapons.js";

/** Where a bullet's tracer ends. A refused shot has none. */
export function endOf(verdict: Verdict<Game>): Fired["ends"] {
  if (verdict.hit) return [{ point: verdict.point, on: "player" }];
  if (verdict.wall) return [{ point: verdict.wall.point, on: "wall" }];
  if (!verdict.ray || verdict.reason === "bad-origin" || verdict.reason === "shooter-gone") return [];
  return [{ point: along(verdict.ray, verdict.ray.range), on: "nothing" }];
}
