import * as server from "colyseus";
import * as sdk from "colyseus.js";
import { connectNetcode } from "colyseus-netcode/client";
import { simulateRoom } from "colyseus-netcode/testing";
import { onTestFinished } from "vitest";
import { forecastShots } from "../../example-room/arena/forecast.js";
import { game } from "../../example-room/arena/game.js";
import { ArenaRoom } from "../../example-room/arena/room.js";
import { eyes, lookAt } from "../../example-room/arena/weapons.js";

export const LINKS = ["clean", "broadband", "mobile", "lossy", "lopsided"] as const;

/** Starts a room in virtual time until the test ends. An error in the room fails the test. */
export async function simulate(Room, options = {}) {
  const errors: Error[] = [];
  class Strict extends Room {
    onUncaughtException(error) {
      errors.push(error);
    }
  }
  const sim = await simulateRoom(Strict, { server, sdk, options });
  onTestFinished(async () => {
    await sim.dispose();
    if (errors.length > 0) throw errors[0];
  });
  return sim;
}

/** The real arena, with clients that forecast their shots as the page does. */
export async function openArena({ Room = ArenaRoom, bots = 0, options = {} } = {}) {
  const sim = await simulate(
    class extends Room {
      bots = bots;
    },
    options,
  );
  const { room } = sim;
  const verdicts = [];
  room.netcode.hits.onVerdict((verdict) => verdicts.push(verdict));

  async function join(link, at?, joinOptions = {}) {
    const connection = await sim.join({ link, options: joinOptions });
    const id = connection.room.sessionId;
    const net = connectNetcode(connection.room, game);
    let press: (() => number[]) | undefined;
    const player = {
      id,
      net,
      connection,
      live: room.state.players.get(id),
      input: (_nowMs) => ({}),
      events: { fired: [], blast: [], hurt: [] },
      sees: (other) => net.entities.players.get(other.id),
      corrections: { players: 0, balls: 0 },
      forecasts: { fired: [], blast: [] },
      /** Clicks in the next render frame, aiming at the point that `target` then gives. */
      click(target) {
        press = target;
      },
      /** Clicks, waits for the tick, and gives the forecast if the weapon fired. */
      fireAt(target) {
        const count = player.forecasts.fired.length;
        player.click(target);
        for (let waitedMs = 0; waitedMs < 60 && !player.forecasts.fired[count]; waitedMs += 4) sim.advance(4);
        return player.forecasts.fired[count];
      },
      /** Fires at a height on another player, as drawn. */
      shoot: (other, height) => player.fireAt(() => player.pointOn(other, height)),
      pointOn(other, height) {
        const { x, y, z } = player.sees(other);
        return [x, y + height, z];
      },
      place(values) {
        Object.assign(player.live, values);
        room.netcode.cut(player.live);
      },
    };
    if (at) player.place(at);
    net.on("event", (name, data) => player.events[name].push(data));
    net.on("correction", ({ type }) => player.corrections[type]++);
    forecastShots(net, {
      fired: (fired, hitboxes) => player.forecasts.fired.push({ ...fired, hitboxes }),
      blast: (blast) => player.forecasts.blast.push(blast),
    });
    sim.everyFrame((nowMs) => {
      const aimed = press && { ...lookAt(eyes(player.sees(player)), press()), fire: true };
      press = undefined;
      net.update(nowMs, { ...player.input(nowMs), ...aimed });
    });
    return player;
  }

  /** A shooter and a victim in the open lane by the east wall, settled, and `apart` metres from each other. */
  async function faceOff(link, { weapon = "rifle", apart = 10 } = {}) {
    const shooter = await join(link, { x: 15, z: apart / 2 });
    const victim = await join(link, { x: 15, z: -apart / 2 });
    shooter.input = () => ({ weapon });
    sim.advance(3000);
    return { shooter, victim };
  }

  return { sim, room, verdicts, join, faceOff };
}

/** Side to side at full speed, staying in the lane. */
export const dodge = (nowMs) => ({ strafe: nowMs % 700 < 350 ? 1 : -1 });
