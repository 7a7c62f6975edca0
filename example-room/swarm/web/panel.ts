import type { Net } from "colyseus-netcode/client";
import { showOverlay } from "colyseus-netcode/debug";
import { byId, setText } from "../../web/dom.js";
import { addSwitch } from "../../web/switch.js";
import type { Game } from "../game.js";

const query = new URLSearchParams(location.search);
const SAMPLE_MS = 250;
const SAMPLES = 4;

/** The address holds the switches, as in `?streaming=off`, so that they outlast a reload. */
export const isOn = (name: string) => query.get(name) !== "off";

function addKeptSwitch(name: string, code: string, set: (isOn: boolean) => void): void {
  byId(name, HTMLInputElement).defaultChecked = isOn(name);
  addSwitch(name, code, (isChecked) => {
    if (isChecked) query.delete(name);
    else query.set(name, "off");
    history.replaceState(null, "", `?${query}`);
    set(isChecked);
  });
}

/** Wires the panel's switches and its figures. `socket` is the room's, so that Schema's patches are counted too. */
export function connectPanel(net: Net<Game>, socket: WebSocket): void {
  // Whether a type is streamed is part of the definition, so that switch leads to another room.
  addKeptSwitch("streaming", "KeyT", () => location.reload());
  for (const [name, code] of [
    ["priority", "KeyP"],
    ["lineOfSight", "KeyL"],
  ] as const) {
    addKeptSwitch(name, code, (isChecked) => net.send(name, isChecked));
    net.send(name, isOn(name));
  }
  byId("priority", HTMLInputElement).disabled = !isOn("streaming");
  const overlay = showOverlay(net, { visible: false, keys: { toggle: null } });
  addSwitch("overlay", "F2", (isChecked) => (overlay.visible = isChecked));

  let bytes = 0;
  socket.addEventListener("message", ({ data }) => (bytes += data.byteLength));
  const samples = [{ bytes, atMs: performance.now() }];
  setInterval(() => {
    const [then, now] = [samples[0], { bytes, atMs: performance.now() }];
    if (samples.push(now) > SAMPLES) samples.shift();
    setText("bytes", ((now.bytes - then.bytes) / (now.atMs - then.atMs)).toFixed(1));
    const { mobs, players } = net.entities;
    setText("stats", `${mobs.size + players.size} entities sent\nping ${Math.round(net.stats.pingMs)} ms`);
  }, SAMPLE_MS);
}
