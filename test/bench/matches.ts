import RAPIER from "@dimforge/rapier3d-deterministic-compat";
import { defineSimulation, typed } from "colyseus-netcode";
import { connectRollback } from "colyseus-netcode/client";
import { withRollback } from "colyseus-netcode/server";
import { bowl, STORAGE, stadium } from "../rollback/stadium.js";
import { overhear } from "../support/forge.js";
import { version } from "../support/versions.js";
import { atMost, report, row } from "./report.js";
import { cpuUs, input, list } from "./rollback.js";

/** The mean of a client's render frame in ms, in a real room of four players on `broadband`. */
async function stadiumFrameMs(options, controls) {
  const colyseus = version("0.16");
  const game = stadium(options);
  const sim = await colyseus.simulate(class extends withRollback(colyseus.Room, game) {});
  const pose = (id, body) => ({ id, at: body.translation(), turn: body.rotation() });
  const matches = [];
  let [spentUs, frames] = [0, 0];
  for (let i = 0; i < 4; i++) {
    const match = connectRollback((await sim.join({ link: "broadband" })).room, game);
    match.smooth(
      ({ physics, cars, ball }) =>
        Object.entries({ ...cars, ball }).map(([id, body]) => pose(id, physics.getRigidBody(body))),
      { "at.x": "linear", "at.y": "linear", "at.z": "linear" },
      { rotation: { quaternion: ["turn.x", "turn.y", "turn.z", "turn.w"] } },
    );
    sim.everyFrame((nowMs) => {
      const input = controls(nowMs + i * 1234);
      const start = cpuUs();
      match.update(nowMs, input);
      spentUs += cpuUs() - start;
      frames++;
    });
    matches.push(match);
  }
  // WebAssembly is compiled again, on other threads, once it has run for a while.
  sim.advance(options.storage === STORAGE.whole ? 1000 : 8000);
  [spentUs, frames] = [0, 0];
  sim.advance(options.storage === STORAGE.whole ? 2000 : 10_000);
  if (matches.some(({ stats }) => stats.desyncs > 0 || stats.rollbacks === 0))
    throw new Error("The stadium did not roll back cleanly.");
  for (const match of matches) match.dispose();
  await sim.dispose();
  return spentUs / frames / 1000;
}

async function benchStadium() {
  await RAPIER.init();
  const key = (ms, periodMs) => (Math.floor(ms / periodMs) % 3) - 1;
  const stands = (physics) => physics.createCollider(bowl(256).setTranslation(100, 0, 0));
  const rows = [];
  for (const [name, controls] of [
    ["keyboards", (ms) => ({ x: key(ms, 400), z: key(ms, 700), jump: ms % 2900 < 50 })],
    ["sticks that never rest", (ms) => ({ x: Math.sin(ms / 600), z: Math.cos(ms / 600), jump: ms % 2900 < 50 })],
  ]) {
    const figures = {
      ours: await stadiumFrameMs({}, controls),
      "no stadium": await stadiumFrameMs({ cells: 0 }, controls),
      "with stands": await stadiumFrameMs({ build: stands }, controls),
      "whole snapshots": await stadiumFrameMs({ storage: STORAGE.whole }, controls),
    };
    rows.push(atMost(1, row(`Render frame, four cars in a stadium of 8,192 triangles: ${name}`, "ms", figures)));
  }
  report("A rollback client with Rapier", rows, [
    "The mean CPU time of match.update, with smoothing. Whole snapshots are takeSnapshot and restoreSnapshot as save and load.",
    "The stands are 131,072 more triangles, beside the pitch.",
  ]);
}

/** A room in virtual time whose `step` is heard on the server. */
async function openRoom(heard) {
  const colyseus = version("0.16");
  const rules = { version: "1", input, commands: { move: typed() }, init: () => ({}) };
  const game = defineSimulation({ ...rules, step() {} });
  const onServer = defineSimulation({
    ...rules,
    step: (_, inputs, { commands }) => heard([...inputs.values()][0], commands),
  });
  const sim = await colyseus.simulate(class extends withRollback(colyseus.Room, onServer) {});
  async function join(options, controls = () => ({})) {
    const player = await sim.join({ link: "broadband" });
    const match = connectRollback(player.room, game, options);
    sim.everyFrame((nowMs) => match.update(nowMs, controls(nowMs)));
    return { player, match };
  }
  return { sim, join };
}

const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];

/** 140 orders of 40 units in lockstep, each given with a new value of an axis, and a 600 ms stall for every 14. */
async function orders() {
  const [givenMs, commandMs, inputMs, arrived] = [[], [], [], []];
  const { sim, join } = await openRoom(({ x }, commands) => {
    for (const { data } of commands) commandMs[arrived.push(data.order) - 1] = sim.nowMs - givenMs[data.order];
    const order = Math.round(x * 127) + 69;
    if (givenMs.length > order && order !== 69) inputMs[order] ??= sim.nowMs - givenMs[order];
  });
  const { player, match } = await join({ maxPredictionTicks: 0 }, () => ({ x: (givenMs.length - 70) / 127 }));
  sim.advance(2000);
  for (let order = 0; order < 140; order++) {
    if (order % 14 === 5) player.stall(600);
    givenMs.push(sim.nowMs);
    match.command("move", { order, units: list(40, (i) => 1000 + i) });
    sim.advance(307);
  }
  await sim.dispose();
  const [command, given] = [median(commandMs), median(inputMs.filter(Number.isFinite))];
  const amiss = list(Math.max(140, arrived.length), (i) => arrived[i] !== i).filter(Boolean).length;
  return [
    atMost(0, row("Of 140 orders through 600 ms stalls: lost, repeated or out of order", "", { ours: amiss })),
    row("Median delay of an order", "ms", { ours: command }),
    atMost(16.7, row("Its distance from that of an input", "ms", { ours: Math.abs(command - given) })),
  ];
}

async function overload() {
  let [frames, given, ran] = [0, 0, 0];
  const { sim, join } = await openRoom(({ fire }) => {
    if (fire) ran++;
    if (given > 0) sim.stallServer(20);
  });
  await join({}, () => ({ fire: ++frames > 120 && frames % 8 === 0 && given < 226 && ++given > 0 }));
  sim.advance(36_000);
  await sim.dispose();
  return atMost(0, row(`Of ${given} presses with ticks of 20 ms: lost`, "", { ours: given - ran }));
}

/** What the server's sockets carry for one player, and for one of 20 spectators. */
async function spectators() {
  const { sim, join } = await openRoom(() => {});
  const clients = [];
  for (let i = 0; i < 22; i++) clients.push(await join({ spectate: i > 1 }, (ms) => ({ x: Math.sin(ms / 150) })));
  sim.advance(3000);
  const [player, spectator] = [clients[0], clients[2]].map(({ player: { room } }) => {
    const counts = { down: 0, up: 0 };
    const send = room.connection.send.bind(room.connection);
    overhear(room, () => counts.down++);
    room.connection.send = (bytes) => ++counts.up && send(bytes);
    return counts;
  });
  sim.advance(10_000);
  const rows = ["down", "up"].map((way) =>
    row(`Messages ${way}, for a spectator in a crowd`, "/s", {
      ours: spectator[way] / 10,
      "a player": player[way] / 10,
    }),
  );
  await sim.dispose();
  return rows;
}

async function benchMatch() {
  report("Commands, presses and spectators, on broadband", [
    ...(await orders()),
    await overload(),
    ...(await spectators()),
  ]);
}

export default async function benchMatches() {
  await benchStadium();
  await benchMatch();
}
