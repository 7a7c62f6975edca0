import { axis, button, defineNetcode, sphere, track } from "colyseus-netcode";
import { inputSchema, withNetcode } from "colyseus-netcode/server";
import { bufferPatches } from "./buffer-patches.js";
import { SPEED, simulate, strafe } from "./range.js";
import { version } from "./versions.js";

export const DELAY_MS = 100;

/** The same rules on every kind of client. */
export function run(player, input, dt) {
  player.x += input.move * SPEED * dt;
  if (input.jump && player.y <= 0) player.vy = 5;
  player.vy -= 10 * dt;
  player.y += player.vy * dt;
  if (player.y <= 0) player.y = player.vy = 0;
}

export function defineMixed({ players = {}, targets = {}, predict = {}, input = {}, ...rest } = {}) {
  const shape = { position: ["x", "y", "z"], hitboxes: { body: sphere({ radius: 0.5 }) } };
  return defineNetcode({
    input: { move: axis(), jump: button(), fire: button({ once: true }), ...input },
    entities: {
      players: track((state) => state.players, {
        ...shape,
        predict: {
          fields: ["x", "y", "vy"],
          step(player, input, { dt, effect, drawnPosition }) {
            run(player, input, dt);
            if (input.fire) effect("shot", { origin: drawnPosition(), direction: [0, 0, -1] });
          },
          ...predict,
        },
        ...players,
      }),
      targets: track((state) => state.targets, { ...shape, ...targets }),
    },
    ...rest,
  });
}

/** A room for all three kinds of client, with a strafing target. Each shot is kept in `room.shots`. */
export function mixedRoom(v, game, { options = {}, setup = (_room) => {}, view = undefined } = {}) {
  const Body = v.defineSchema({ x: "float64", y: "float64", z: "float64", vy: "float64", yaw: "float64" });
  const State = v.defineSchema({ players: { map: Body }, targets: { map: Body, view } });
  const otherClients = v.name === "0.18" ? { input: inputSchema(game, v.schema) } : true;
  return class extends withNetcode(v.Room, game, { otherClients, ...options }) {
    shots = [];
    applied = [];

    onCreate() {
      this.setState(new State());
      strafe(this, this.state.targets.set("target", new Body({ z: -10 })).get("target"));
      this.onMessage("move", (client, message) => this.netcode.setInput(client, message));
      this.onMessage("fire", (client, shot) =>
        this.judge(client, shot, this.netcode.seenBy(client, { delayMs: DELAY_MS })),
      );
      this.netcode.onAction("fire", (client, shot, seen) => this.judge(client, shot, seen));
      this.netcode.onEffect("shot", (client, shot, seen) => this.judge(client, shot, seen));
      this.netcode.onInput(({ sessionId }, input) => this.applied.push({ by: sessionId, ...input }));
      setup(this);
    }

    judge({ sessionId }, shot, seen) {
      const x = seen.entities.targets.get("target")?.x;
      this.shots.push({ by: sessionId, shot, x, verdict: seen.confirmHitscan(shot) });
    }

    onJoin(client, { y = 0 } = {}) {
      this.state.players.set(client.sessionId, new Body({ y }));
    }

    async onLeave(client, how) {
      if (how === true || how === 4000 || !(await this.allowReconnection(client, 60).then(Boolean, () => false))) {
        this.state.players.delete(client.sessionId);
      }
    }
  };
}

/** A client with nothing but `room.send`. */
export function plainClient(room) {
  const drawn = bufferPatches(
    room,
    ({ targets }) => targets?.get("target") && { x: targets.get("target").x },
    DELAY_MS,
  );
  return {
    room,
    id: room.sessionId,
    fire(extra = {}) {
      const { x, y } = room.state.players.get(room.sessionId);
      const drawnX = drawn()?.x ?? 0;
      room.send("fire", { origin: [x, y, 0], direction: [drawnX - x, -y, -10], drawnX, ...extra });
    },
    drawnX: () => drawn().x,
  };
}

/** A client of 0.18's own netcode, once it has its state. Call `frame` at each render frame. */
export function predictClient(room, { delay = DELAY_MS, ...inputOptions } = {}) {
  const predict = version("0.18").sdk.Predict.get(room, { mode: "lerp", delay });
  predict.attachAll("targets", { x: "lerp" });
  const input = room.input(inputOptions);
  const player = {
    room,
    id: room.sessionId,
    input,
    controls: {},
    corrections: 0,
    reconciled: 0,
    /** Where the target was drawn, for each input that fired. */
    fired: [],
    drawnX: () => predict.value(room.state.targets.get("target"), "x"),
    frame(nowMs) {
      for (let due = predict.tick(nowMs); due > 0; due--) {
        Object.assign(input.data, { fire: false }, player.controls);
        player.controls.fire = false;
        input.send();
        if (input.data.fire) player.fired.push(player.drawnX());
      }
    },
  };
  const reconciler = predict.reconciler(room.state.players.get(room.sessionId), {
    input,
    fields: ["x", "y", "vy"],
    step: ({ dt }, body, command) => run(body, command, dt),
    warnOnDivergence: Infinity,
    onReconcile() {
      player.reconciled++;
      if (reconciler.lastCorrectionMag > 1e-9) player.corrections++;
    },
  });
  return player;
}

export async function simulateMixed({ v = version("0.18"), game = defineMixed(), seed = 1, ...roomOptions } = {}) {
  const match = await simulate(v, mixedRoom(v, game, roomOptions), game, seed);
  const { sim, room } = match;
  return {
    ...match,
    bodyOf: ({ id }) => room.state.players.get(id),
    async joinPlain({ link = "clean", options = {} } = {}) {
      const connection = await sim.join({ link, options });
      return { connection, ...plainClient(connection.room) };
    },
    async joinPredict({ link = "clean", fps = 60, ...options } = {}) {
      const connection = await sim.join({ link });
      await sim.advanceAsync(1000);
      const player = Object.assign(predictClient(connection.room, options), { connection });
      return Object.assign(player, { stopLoop: sim.everyFrame(player.frame, { fps }) });
    },
  };
}
