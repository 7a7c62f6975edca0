import { openReplay, type Replay } from "colyseus-netcode/replay";
import { Hurt } from "../../arena/events.js";
import { game } from "../../arena/game.js";
import { showShots } from "../../arena/web/footage.js";
import { View } from "../../arena/web/view.js";
import { byId, part } from "../../web/dom.js";
import { addSwitch } from "../../web/switch.js";
import type { Screening } from "./screening.js";

const view = new View(byId("arena", HTMLCanvasElement), { cheap: new URLSearchParams(location.search).has("cheap") });
const watch = byId("watch", HTMLSelectElement);
addSwitch("hitboxes", "KeyH", (isOn) => (view.wires.visible = isOn));

/** Draws an arena's replay with the game's own `View`. */
export function screen(replay: Replay): Screening {
  const player = openReplay(replay, game);
  showShots(player, view);
  player.on("marker", ({ data }) => {
    const kill = Hurt.safeParse(data).data;
    if (kill) view.hurt(kill);
  });

  const offered = new Set<string>();
  function offer(id: string, name: string) {
    if (!offered.has(id)) watch.add(new Option(name, id));
    offered.add(id);
  }
  watch.replaceChildren();
  offer("", "Overview");
  for (const { data } of player.markers) {
    const kill = Hurt.safeParse(data).data;
    for (const { id, name } of kill ? [kill.by, kill.victim] : []) offer(id, name);
  }

  return {
    player,
    draw(nowMs) {
      player.watch(watch.value || undefined);
      // Names are tracked fields, so a player who was in no kill is known once they are drawn.
      for (const [id, { name }] of player.entities.players) offer(id, name);
      view.draw(nowMs, player.entities, watch.value);
      part("crosshair").hidden = !player.entities.players.has(watch.value);
    },
    describe({ data }) {
      const kill = Hurt.safeParse(data).data;
      if (!kill) return undefined;
      const { by, victim, weapon } = kill;
      return { text: `${by.name} eliminates ${victim.name} · ${weapon}`, color: `hsl(${by.hue} 95% 70%)` };
    },
  };
}
