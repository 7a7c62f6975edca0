import { connectKillCam, connectNetcode } from "colyseus-netcode/client";
import { byId, part, showNotice, showSilence } from "../../web/dom.js";
import { join } from "../../web/join.js";
import type { Hurt } from "../events.js";
import { forecastShots } from "../forecast.js";
import { game } from "../game.js";
import type { Arena } from "../state.js";
import { Controls } from "./controls.js";
import { Hud } from "./hud.js";
import { connectPanel } from "./panel.js";
import { View } from "./view.js";

const query = new URLSearchParams(location.search);
const canvas = byId("view", HTMLCanvasElement);
if (!document.createElement("canvas").getContext("webgl2")) {
  part("menu").hidden = true;
  showNotice("The arena is drawn with WebGL 2, which this browser lacks or has turned off. The other games need none.");
  await new Promise(() => {});
}
const view = new View(canvas, { cheap: query.has("cheap") });
const controls = new Controls(canvas);

// A visitor enters on Play, unless the address has named them. Until then the page shows the empty arena.
const nameField = byId("name", HTMLInputElement);
let isWaiting = !query.has("name");
const nobody = Object.fromEntries(game.layouts.map(({ name }) => [name, new Map()])) as never;
requestAnimationFrame(function wait(nowMs) {
  if (!isWaiting) return;
  requestAnimationFrame(wait);
  view.draw(nowMs, nobody, "");
});
nameField.addEventListener("keydown", ({ key }) => key === "Enter" && part("play").click());
if (isWaiting) await new Promise((enter) => [part("play"), canvas].map((it) => it.addEventListener("click", enter)));
isWaiting = false;
nameField.hidden = true;
document.body.classList.add("entered");

const room = await join<Arena>("arena", { name: query.get("name") ?? nameField.value });
const net = connectNetcode(room, game);
const ownId = room.sessionId;
const hud = new Hud(ownId);
connectPanel(net, view);
forecastShots(net, {
  fired(fired, hitboxes) {
    view.fired(fired);
    hud.mark(hitboxes);
  },
  blast: (blast) => view.blast(blast),
});

const killCam = connectKillCam(net);
killCam.on("start", (clip) => {
  const hurt = clip.data as Hurt;
  hud.captionKillCam(hurt);
  clip.on("event", (...event) => view.event(...event));
});

net.on("status", showSilence);
net.on("tier", (tier) => hud.warn(tier));
net.on("event", (...event) => {
  const [name, data] = event;
  if (name === "hurt") hud.hurt(data);
  // The scores and the feed stay live during a kill cam, but the scene is the clip's.
  if (killCam.current) return;
  // One's own shots were drawn from the forecast.
  if (name === "hurt" || data.by !== ownId) view.event(...event);
});
net.on("enter", (type, id, { x, z }) => {
  // A new life starts facing the centre.
  if (type === "players" && id === ownId) Object.assign(controls, { yaw: Math.atan2(x, z), pitch: 0 });
});

function frame(nowMs: number) {
  requestAnimationFrame(frame);
  net.update(nowMs, controls.read());

  const own = net.entities.players.get(ownId);
  // A kill cam that came late must not cover the next life.
  if (room.state.players?.get(ownId)?.alive) killCam.skip();
  const clip = killCam.current;
  if (clip) view.draw(nowMs, clip.entities, clip.killer);
  // With prediction off, even turning waits for the server.
  else view.draw(nowMs, net.entities, ownId, net.prediction ? controls : own);
  hud.draw(own, room.state.players ?? [], clip);
  hud.drawAmmo(net.predicted("players"));
}
requestAnimationFrame(frame);

// For the browser's console, and for tests.
Object.assign(window, { arena: { room, net, controls, view, killCam } });
