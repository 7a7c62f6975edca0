import type { Net } from "colyseus-netcode/client";
import { showOverlay } from "colyseus-netcode/debug";
import { setText } from "../../web/dom.js";
import { addLanePicker } from "../../web/lane-picker.js";
import { addSwitch } from "../../web/switch.js";
import type { Game } from "../game.js";
import type { View } from "./view.js";

/** Wires the panel's switches and its figures. */
export function connectPanel(net: Net<Game>, view: View): void {
  addLanePicker(net);
  addSwitch("prediction", "KeyP", (isOn) => (net.prediction = isOn));
  addSwitch("interpolation", "KeyI", (isOn) => (net.interpolation = isOn));
  addSwitch("compensation", "KeyL", (isOn) => net.send("compensation", isOn));

  // It records while hidden, so a shot can be looked into after it has missed.
  const overlay = showOverlay(net, { visible: false, keys: { toggle: null } });
  addSwitch("overlay", "F2", (isOn) => (overlay.visible = isOn));
  addSwitch("hitboxes", "KeyH", (isOn) => (view.wires.visible = isOn));

  setInterval(() => {
    const { pingMs, delayMs, corrections } = net.stats;
    setText("stats", `ping ${Math.round(pingMs)} ms · buffer ${Math.round(delayMs)} ms\ncorrections ${corrections}`);
  }, 250);
}
