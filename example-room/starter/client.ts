import { Client } from "colyseus.js";
import { connectNetcode } from "colyseus-netcode/client";
import { showOverlay } from "colyseus-netcode/debug";
import { game, HEIGHT, RADIUS, WIDTH } from "./game.js";

const say = (text: string) => document.querySelector("p")?.replaceChildren(text);
addEventListener("error", ({ message }) => say(message));
const room = await new Client(`${location.origin}/colyseus`).joinOrCreate("game");
room.onLeave(() => say("The connection is closed. Reload to join again."));
const net = connectNetcode(room, game);
showOverlay(net, { corner: "bottom-right" });

const canvas = Object.assign(document.querySelector("canvas") as HTMLCanvasElement, { width: WIDTH, height: HEIGHT });
const pen = Object.assign(canvas.getContext("2d") as CanvasRenderingContext2D, { font: "26px sans-serif" });
const keys: Record<string, number> = { KeyW: 0, KeyA: 0, KeyS: 0, KeyD: 0 };
window.onkeydown = window.onkeyup = ({ code, type }) => void (keys[code] = Number(type === "keydown"));
let tracer = { path: new Path2D(), untilMs: 0 };

canvas.onpointerdown = ({ offsetX, offsetY, timeStamp }) => {
  const me = net.entities.players.get(room.sessionId);
  if (!me) return;
  const [x, y] = [offsetX, offsetY].map((pixels) => (pixels * WIDTH) / canvas.clientWidth);
  net.send("fire", { origin: [me.x, me.y], direction: [x - me.x, y - me.y] });
  tracer = { path: new Path2D(`M ${me.x} ${me.y} L ${x} ${y}`), untilMs: timeStamp + 150 };
};

requestAnimationFrame(function frame(nowMs) {
  requestAnimationFrame(frame);
  net.update(nowMs, { right: keys.KeyD - keys.KeyA, down: keys.KeyS - keys.KeyW });
  pen.clearRect(0, 0, WIDTH, HEIGHT);
  if (nowMs < tracer.untilMs) pen.stroke(tracer.path);
  // You are predicted, and the others are interpolated.
  for (const [id, { x, y, score }] of net.entities.players) {
    pen.fillStyle = id === room.sessionId ? "royalblue" : "tomato";
    pen.beginPath();
    pen.arc(x, y, RADIUS, 0, 2 * Math.PI);
    pen.fill();
    pen.fillText(`${score}`, x + RADIUS, y - RADIUS);
  }
});
