import { openReplay, type Replay, ReplayError } from "colyseus-netcode/replay";
import { Hurt } from "../../arena/events.js";
import { game } from "../../arena/game.js";
import { View } from "../../arena/web/view.js";
import { byId, part, setText } from "../../web/dom.js";
import { addSwitch } from "../../web/switch.js";
import { describeVerdict, Evidence, findKill } from "./evidence.js";
import type { Screening } from "./screening.js";

const view = new View(byId("arena", HTMLCanvasElement), { cheap: new URLSearchParams(location.search).has("cheap") });
const evidence = new Evidence();
view.scene.add(evidence.root);
const watch = byId("watch", HTMLSelectElement);
addSwitch("hitboxes", "KeyH", (isOn) => (view.wires.visible = isOn));

/** Draws an arena's replay with the game's own `View`. */
export function screen(replay: Replay): Screening {
  const player = openReplay(replay, game);
  // A file from before a type or a field was added still plays. One that lacks most types, or a place to draw at, is not ours.
  const { missing } = player;
  const lacksMost = missing.filter((name) => !name.includes(".")).length > game.layouts.length / 2;
  if (lacksMost || missing.some((name) => /^players(\.[xyz])?$/.test(name))) {
    const lacks = missing.slice(0, 4).join(", ");
    throw new ReplayError("other-game", `The replay is of another game, not the arena: it lacks ${lacks}.`);
  }
  player.on("event", (...event) => view.event(...event));

  /** The shot that is on show, until the time or the watched player changes. */
  let inspected: { timeMs: number; watching: string; text: string } | undefined;
  const offered = new Set<string>();
  function offer(id: string, name: string) {
    if (!offered.has(id)) watch.add(new Option(name, id));
    offered.add(id);
  }
  watch.replaceChildren();
  offer("", "Overview");
  for (const [id, name] of replay.names) offer(id, name);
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
      if (player.timeMs !== inspected?.timeMs || watch.value !== inspected.watching) {
        inspected = undefined;
        evidence.clear();
      }
      const isAbsent = watch.value !== "" && !player.entities.players.has(watch.value);
      view.camera = evidence.camera;
      const viewer = isAbsent || evidence.camera ? "" : watch.value;
      view.draw(nowMs, player.entities, viewer);
      part("crosshair").hidden = viewer === "";
      const absence = `${watch.selectedOptions[0]?.text} is dead or not in the match now, so this is the overview.`;
      setText("verdict", inspected?.text ?? (isAbsent ? absence : ""));
    },
    inspect(marker) {
      const judged = findKill(player, marker);
      evidence.clear();
      if (judged) {
        player.inspect(judged.shot);
        watch.value = judged.kill.by.id;
        evidence.show(judged, player.entities);
      } else player.seek(marker.timeMs);
      const text = judged
        ? describeVerdict(judged, !replay.info.players.includes(judged.kill.by.id))
        : "The file has no verdict for this kill.";
      inspected = { timeMs: player.timeMs, watching: watch.value, text };
    },
    describe(marker) {
      const kill = Hurt.safeParse(marker.data).data;
      if (!kill) return undefined;
      const { by, victim, weapon } = kill;
      const flag = findKill(player, marker)?.shot.adjusted ? " · not exact" : "";
      return { text: `${by.name} eliminates ${victim.name} · ${weapon}${flag}`, color: `hsl(${by.hue} 95% 70%)` };
    },
  };
}
