import { axis, button, defineSimulation, typed } from "colyseus-netcode";
import { connectRollback } from "colyseus-netcode/client";
import { withRollback } from "colyseus-netcode/server";
import { onTestFinished } from "vitest";
import * as z from "zod";
import { version } from "../support/versions.js";

export const controls = { move: axis(), guard: button(), attack: button({ once: true }) };

/** Players walk along a line and strike. `extra` runs at the end of each step. */
export function duel({ extra = undefined, ...overrides } = {}) {
  return defineSimulation({
    version: "1",
    input: controls,
    settings: { speed: 6 },
    init: ({ random }) => ({ tick: 0, luck: random("map").next(), players: {} }),
    step(world, inputs, context) {
      world.tick = context.tick;
      for (const id of context.left) delete world.players[id];
      for (const id of context.joined) world.players[id] = { x: 0, attacks: 0, damage: 0, guarded: 0 };
      for (const [id, input] of inputs) {
        const player = world.players[id];
        player.x += input.move * context.settings.speed * context.dt;
        if (input.guard) player.guarded++;
        if (!input.attack) continue;
        player.attacks++;
        player.damage += context.random("damage").int(1, 6);
        context.effect("swing", { x: player.x }, id);
      }
      extra?.(world, inputs, context);
    },
    ...overrides,
  });
}

/** Controls that change every so often, differently for each seed. */
export function restless(seed) {
  let frame = 0;
  return () => {
    frame++;
    return {
      move: (Math.floor(frame / (17 + 6 * seed)) % 3) - 1,
      guard: frame % (190 + seed) < 30,
      attack: frame % (47 + 10 * seed) === 0,
    };
  };
}

/** A room in virtual time, disposed when the test ends. */
export async function arena(game = duel(), { colyseus = version("0.16"), options = {}, onCreate = undefined } = {}) {
  const errors = [];
  class DuelRoom extends withRollback(colyseus.Room, game, options) {
    autoDispose = false;
    onCreate() {
      onCreate?.(this);
    }
    async onLeave(client, consented) {
      if (consented !== true && consented !== 4000) await this.allowReconnection(client, 60).catch(() => {});
    }
    onUncaughtException(error) {
      errors.push(error.cause);
    }
  }
  const sim = await colyseus.simulate(DuelRoom);
  onTestFinished(() => sim.dispose());
  const server = sim.room.netcode;
  const desyncs = [];
  server.on("desync", (report) => desyncs.push(report));

  /** A client with a render loop. Set its `input` to controls or a function, and `hidden` to pause it. */
  async function join({ link = "clean", input = {}, fps = 60, driftPpm = 0, simulation = game, ...matchOptions } = {}) {
    const player = await sim.join({ link });
    const client = {
      player,
      id: player.room.sessionId,
      match: connectRollback(player.room, simulation, matchOptions),
      input,
      hidden: false,
      onFrame: undefined,
      /** Before 0.17 a reconnection gives a new room, which needs a new match. */
      async reconnect() {
        const before = player.room;
        await player.reconnect();
        if (player.room === before) return;
        client.match.dispose();
        client.match = connectRollback(player.room, simulation, matchOptions);
      },
    };
    const frame = (nowMs) => {
      if (client.hidden) return;
      client.match.update(nowMs, typeof client.input === "function" ? client.input() : client.input);
      client.onFrame?.(nowMs);
    };
    sim.everyFrame(frame, { fps, driftPpm });
    return client;
  }

  /** Ends the match, so that every client settles on the server's last tick. */
  function finish() {
    server.stop();
    sim.advance(1500);
  }

  return { sim, server, errors, desyncs, join, finish };
}

/** The arguments of each time that an event fires. */
export function collect(source, name) {
  const seen = [];
  source.on(name, (value) => seen.push(value));
  return seen;
}

/** A game that writes down every command, and the tick of the last press. */
export function ledger({ extra = undefined, ...overrides } = {}) {
  return defineSimulation({
    version: "1",
    input: { press: button({ once: true }) },
    commands: { move: z.object({ order: z.number(), units: z.array(z.number()).default([]) }), note: typed() },
    init: () => ({ log: [], pressedAt: 0, strangers: 0 }),
    step(world, inputs, { commands, tick, effect }) {
      for (const { press } of inputs.values()) if (press) world.pressedAt = tick;
      for (const command of commands) {
        world.log.push({ tick, ...command });
        if (command.player !== undefined && !inputs.has(command.player)) world.strangers++;
        effect("order", undefined, command.player);
      }
      extra?.(world);
    },
    ...overrides,
  });
}

/** A steady link with this round trip. */
export const ping = (ms) => ({ up: { delayMs: ms / 2 }, down: { delayMs: ms / 2 } });
