import { globalAgent } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { PLAYERS } from "./players.js";

// Node's default agent gives up on a matchmaking call after 5 s, and reuses connections that the server is closing.
globalAgent.options.timeout = 0;
globalAgent.keepAlive = false;

const POLL_MS = 50;
/** Counted in polls, not in time, so that a machine that freezes is given its time back. */
const PATIENCE_POLLS = 2400;

/** Waits for something that must happen, however busy the machine. */
export async function until(what, happened) {
  for (let polls = 0; !(await happened()); polls++) {
    if (polls > PATIENCE_POLLS) throw new Error(`stuck, waiting until ${what}`);
    await sleep(POLL_MS);
  }
}

export const clientAt = (v, port) => new v.sdk.Client(`ws://127.0.0.1:${port}`);

/** Honest clients over real sockets, with one render loop. Each comes back by itself after a drop. */
export class Crowd {
  readonly players = new Set();
  readonly counts = {
    joins: 0,
    reconnections: 0,
    lanes: 0,
    framesOnDatagrams: 0,
    savedStalls: 0,
    lossyVisits: 0,
    killCams: 0,
    sharedPredictions: 0,
    sharedCorrections: 0,
  };

  constructor(
    readonly games,
    private readonly fault,
  ) {
    const render = () => {
      for (const player of this.players) {
        player.update(performance.now());
        if (player.netcode?.stats.lane === "datagrams") this.counts.framesOnDatagrams++;
      }
    };
    this.timer = setInterval(render, games.range.tickMs);
  }

  /** With no `roomId`, makes a room. `role` names one of `PLAYERS`. */
  async join(client, kind, roomId = undefined, role = kind) {
    const count = (what) => this.counts[what]++;
    const player = new PLAYERS[role](this.games[kind], this.fault, count, ++this.counts.joins);
    player.reconnections = 0;
    const returned = () => {
      player.reconnections++;
      this.counts.reconnections++;
    };
    const seat = (room) => {
      player.attach(room);
      if (room.reconnection) {
        Object.assign(room.reconnection, { minUptime: 0, maxRetries: 1000 });
        return room.onReconnect(returned);
      }
      room.onLeave(() =>
        until("a dropped client is let back in", async () => {
          if (!this.players.has(player)) return true;
          const next = await client.reconnect(room.reconnectionToken).catch(() => undefined);
          if (next) seat(next);
          if (next) returned();
          return next;
        }),
      );
    };
    seat(await (roomId ? client.joinById(roomId) : client.create(kind)));
    this.players.add(player);
    return player;
  }

  /** Until the server has answered this many shots, or a like span of ticks. */
  play(player, shots) {
    const goal = player.progress + shots;
    return until("a client's play is answered", () => player.progress >= goal);
  }

  /** Forces a second lane, which then outlasts reconnections, and waits until it is open. */
  async openLane(player) {
    player.netcode.secondLane = true;
    await until("a second lane is open", () => player.netcode.stats.lane !== "none");
    this.counts.lanes++;
  }

  async leave(player) {
    player.holdsFire = true;
    await until("every action and command is answered (a lost one)", () => player.isSettled);
    player.signOff();
    this.counts.savedStalls += player.netcode?.stats.savedStalls ?? 0;
    this.players.delete(player);
    await player.room.leave();
  }

  close() {
    clearInterval(this.timer);
    this.players.clear();
  }
}
