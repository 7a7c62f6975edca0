import { connectRollback } from "colyseus-netcode/client";
import { showOverlay } from "colyseus-netcode/debug";
import { byId, setText, showNotice, showSilence } from "../../web/dom.js";
import { join } from "../../web/join.js";
import { watchKeys } from "../../web/keys.js";
import { addLanePicker } from "../../web/lane-picker.js";
import { addSwitch } from "../../web/switch.js";
import { duel } from "../game.js";
import { addBanner } from "./banner.js";
import { blend } from "./blend.js";
import { DuelView, Spot } from "./view.js";

const view = new DuelView(byId("view", HTMLCanvasElement));
const readKeys = watchKeys();
const room = await join("duel", {}, { keepsSeat: true });
const match = connectRollback(room, duel);
const drawnWorld = blend(match);
const overlay = showOverlay(match, { visible: false, keys: { toggle: null } });
addSwitch("overlay", "F2", (isOn) => (overlay.visible = isOn));
addLanePicker(match);
const drawBanner = addBanner(match, () => room.send("rematch"));

// A spark shows at once, on a guess. A goal waits until no rollback can take it back.
match.on("effect", ({ name, data }) => name !== "goal" && view.effect(name, Spot.parse(data)));
match.on("effectConfirmed", ({ name, data }) => name === "goal" && view.effect(name, Spot.parse(data)));
match.on("status", showSilence);
match.on("error", (error) => showNotice(error.message));

function frame(nowMs: number) {
  requestAnimationFrame(frame);
  const key = readKeys();
  match.update(nowMs, {
    x: key("KeyD", "ArrowRight") - key("KeyA", "ArrowLeft"),
    y: key("KeyS", "ArrowDown") - key("KeyW", "ArrowUp"),
    dash: key("Space") > 0,
  });
  view.draw(nowMs, drawnWorld(), match.playerId);
  drawBanner();
}
requestAnimationFrame(frame);

setInterval(() => {
  const { pingMs, inputDelayTicks, predictedTicks, rollbacks, desyncs } = match.stats;
  const lines = [
    `ping ${Math.round(pingMs)} ms`,
    `${predictedTicks} ticks guessed, ${inputDelayTicks} delayed`,
    `rollbacks ${rollbacks} · desyncs ${desyncs}`,
  ];
  setText("stats", lines.join("\n"));
}, 250);

// For the browser's console, and for tests.
Object.assign(window, { duel: { room, match, view } });
