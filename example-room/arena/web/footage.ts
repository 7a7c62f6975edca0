import type { StatePlayer } from "colyseus-netcode/replay";
import type { Game } from "../game.js";
import { endOf } from "../tracers.js";
import { weapons } from "../weapons.js";
import type { View } from "./view.js";

/** Draws the tracers and blasts of a kill cam or a replay. These hold verdicts, and not the room's events. */
export function showShots(player: StatePlayer<Game>, view: Pick<View, "fired" | "blast">): void {
  player.on("shot", (shot) => {
    const by = shot.shooter ?? "";
    const ends = endOf(shot);
    if (!shot.ray || ends.length === 0) return;
    // A rocket's verdict comes as it lands, and its ray is only the last step of its flight.
    if (shot.ray.range < weapons.shotgun.range) view.blast({ by, point: ends[0].point });
    else view.fired({ by, ends });
  });
}
