import { connectRollback } from "colyseus-netcode/client";
import * as z from "zod/mini";
import { byId, setText, showNotice } from "../../web/dom.js";
import { join } from "../../web/join.js";
import { watchKeys } from "../../web/keys.js";
import { duel } from "../game.js";
import { DuelView } from "./view.js";

const Spot = z.object({ x: z.number(), y: z.number(), side: z.number() });

const view = new DuelView(byId("view", HTMLCanvasElement));
const readKeys = watchKeys();
const room = await join("duel");
const match = connectRollback(room, duel);

// Copies that are blended between ticks, and that glide over the jump of a rollback.
const blend = { x: "linear", y: "linear" } as const;
const strikers = match.smooth((world) => world.strikers, blend);
const pucks = match.smooth((world) => [world.puck], blend, { snapDistance: 4 });

// A spark shows at once, on a guess. A goal waits until no rollback can take it back.
match.on("effect", ({ name, data }) => name !== "goal" && view.effect(name, Spot.parse(data)));
match.on("effectConfirmed", ({ name, data }) => name === "goal" && view.effect(name, Spot.parse(data)));
match.on("error", (error) => showNotice(error.message));

function frame(nowMs: number) {
  requestAnimationFrame(frame);
  const key = readKeys();
  match.update(nowMs, {
    x: key("KeyD", "ArrowRight") - key("KeyA", "ArrowLeft"),
    y: key("KeyS", "ArrowDown") - key("KeyW", "ArrowUp"),
    dash: key("Space") > 0,
  });
  const { world } = match;
  view.draw(nowMs, { ...world, strikers: [...strikers.values()], puck: pucks.get("0") ?? world.puck }, match.playerId);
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
