import type { Net } from "colyseus-netcode/client";
import { showOverlay } from "colyseus-netcode/debug";
import { setText } from "../../web/dom.js";
import { addLanePicker } from "../../web/lane-picker.js";
import { addSwitch } from "../../web/switch.js";
import type { Game } from "../game.js";
import type { Arena } from "../state.js";
import type { View } from "./view.js";

/** Wires the panel's switches and its figures. */
export function connectPanel(net: Net<Game>, view: View): void {
  addLanePicker(net);
  addSwitch("prediction", "KeyP", (isOn) => (net.prediction = isOn));
  addSwitch("interpolation", "KeyI", (isOn) => (net.interpolation = isOn));
  addSwitch("compensation", "KeyL", (isOn) => net.send("compensation", isOn));

  // It records while hidden, so a shot can be looked into after it has missed.
  const overlay = showOverlay(net, {
    corner: "bottom-right",
    visible: false,
    keys: { toggle: null },
    nameOf: (_type, id) => (net.room.state as Arena).players.get(id)?.name,
  });
  addSwitch("overlay", "F2", (isOn) => (overlay.visible = isOn));
  addSwitch("hitboxes", "KeyH", (isOn) => (view.wires.visible = isOn));

  // The ball is corrected whenever someone else pushes it, so it is counted apart from one's own player.
  let ofBall = 0;
  net.on("correction", ({ type }) => type === "balls" && ofBall++);
  setInterval(() => {
    const { pingMs, delayMs, corrections } = net.stats;
    const link = `ping ${Math.round(pingMs)} ms · buffer ${Math.round(delayMs)} ms`;
    setText("stats", `${link}\ncorrections ${corrections - ofBall} · of the ball ${ofBall}`);
  }, 250);
}
