import type { Net } from "colyseus-netcode/client";
import { byId, setText } from "../../web/dom.js";
import type { Game } from "../game.js";

/** Wires the panel's switches, each with a key so that it works under pointer lock, and its figures. */
export function connectPanel(net: Net<Game>): void {
  function toggle(id: string, code: string, set: (isOn: boolean) => void) {
    const checkbox = byId(id, HTMLInputElement);
    checkbox.checked = true;
    checkbox.onchange = () => set(checkbox.checked);
    addEventListener("keydown", (event) => {
      if (event.code === code && !(event.repeat || event.ctrlKey || event.metaKey)) checkbox.click();
    });
  }
  toggle("prediction", "KeyP", (isOn) => (net.prediction = isOn));
  toggle("interpolation", "KeyI", (isOn) => (net.interpolation = isOn));
  toggle("compensation", "KeyL", (isOn) => net.send("compensation", isOn));

  setInterval(() => {
    const { pingMs, delayMs, corrections } = net.stats;
    setText("stats", `ping ${Math.round(pingMs)} ms · buffer ${Math.round(delayMs)} ms\ncorrections ${corrections}`);
  }, 250);
}
