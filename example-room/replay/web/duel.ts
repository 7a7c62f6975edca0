import { openReplay, type Replay } from "colyseus-netcode/replay";
import { duel } from "../../duel/game.js";
import { blend } from "../../duel/web/blend.js";
import { colorOf, DuelView, Spot } from "../../duel/web/view.js";
import { byId, showNotice } from "../../web/dom.js";
import type { Screening } from "./screening.js";

const view = new DuelView(byId("duel", HTMLCanvasElement));

/** Simulates a duel's replay again, and draws it with the game's own `DuelView`. */
export function screen(replay: Replay): Screening {
  const player = openReplay(replay, duel);
  const drawnWorld = blend(player);
  player.on("effect", ({ name, data }) => view.effect(name, Spot.parse(data)));
  player.on("desync", () =>
    showNotice("The duel's rules have changed since this was recorded, so it plays differently."),
  );
  return {
    player,
    draw: (nowMs) => view.draw(nowMs, drawnWorld(), "spectator"),
    describe({ data }) {
      const side = Spot.safeParse(data).data?.side;
      return side ? { text: `Goal for the ${side < 0 ? "left" : "right"}`, color: colorOf(side) } : undefined;
    },
  };
}
