import { connectNetcode } from "colyseus-netcode/client";
import { byId, setText, showSilence } from "../../web/dom.js";
import { join } from "../../web/join.js";
import { watchKeys } from "../../web/keys.js";
import { aimOf, defineSwarm, RELOAD_MS } from "../game.js";
import { connectPanel, isOn } from "./panel.js";
import { SwarmView } from "./view.js";

const canvas = byId("view", HTMLCanvasElement);
const view = new SwarmView(canvas);
const readKeys = watchKeys();
const pointer = { yaw: 0, isDown: false, wasPressed: false };
canvas.onpointermove = ({ offsetX, offsetY }) => {
  pointer.yaw = Math.atan2(offsetY - canvas.clientHeight / 2, offsetX - canvas.clientWidth / 2);
};
canvas.onpointerdown = () => (pointer.isDown = pointer.wasPressed = true);
addEventListener("pointerup", () => (pointer.isDown = false));

const room = await join<{ kills: number }>(isOn("streaming") ? "swarm" : "schema-swarm");
const net = connectNetcode(room, defineSwarm(isOn("streaming")));
connectPanel(net, Reflect.get(room.connection.transport, "ws"));
net.on("status", showSilence);
net.on("event", (_name, shot) => view.fired(shot));

let readyAtMs = 0;
function frame(nowMs: number) {
  requestAnimationFrame(frame);
  const own = net.entities.players.get(room.sessionId);
  // Before `update`, so that the shot is aimed at the picture that is on the screen.
  if (own && (pointer.isDown || pointer.wasPressed) && nowMs >= readyAtMs) {
    net.send("fire", aimOf(own, pointer.yaw));
    readyAtMs = nowMs + RELOAD_MS;
    pointer.wasPressed = false;
  }
  const key = readKeys();
  net.update(nowMs, {
    x: key("KeyD", "ArrowRight") - key("KeyA", "ArrowLeft"),
    y: key("KeyS", "ArrowDown") - key("KeyW", "ArrowUp"),
    yaw: pointer.yaw,
  });
  if (own) view.draw(nowMs, net.entities, own);
  setText("kills", room.state.kills ?? 0);
}
requestAnimationFrame(frame);

// For the browser's console, and for tests.
Object.assign(window, { swarm: { room, net } });
