import { connectNetcode } from "colyseus-netcode/client";
import { expect, onTestFinished, vi } from "vitest";
import { clientOf } from "../support/internals.js";
import { Looks } from "../support/looks.js";

/** Waits for a condition, however long a busy machine takes. */
export const until = (holds) => vi.waitUntil(holds, { timeout: 60_000, interval: 10 });

/** Serves one room class over real sockets, until the test ends. */
export async function live(v, Room, game) {
  const server = await v.serve({ game: Room });
  const timers = [];
  onTestFinished(async () => {
    for (const timer of timers) clearInterval(timer);
    await server.close();
  });
  let looks: Looks;

  /** A client with a render loop, which looks at every render frame. */
  async function join(options = {}) {
    const room = await server.join("game", options);
    if (server.rooms[0].netcode) looks ??= new Looks(server.rooms[0]);
    const player = { room, id: room.sessionId, input: {}, errors: [], onFrame() {}, connect, drop, reconnect };
    function connect() {
      player.net = connectNetcode(player.room, game);
      player.net.on("error", (error) => player.errors.push(error.message));
    }
    /** Breaks the connection at the server's end, and keeps the client from coming back by itself. */
    async function drop() {
      const { transport } = player.room.connection;
      if (player.room.reconnection) {
        player.room.reconnection.minUptime = 0;
        const { connect } = transport;
        const held = new Promise((resolve) => (transport.connect = (...values) => resolve(values)));
        player.retry = () => held.then((values) => Object.assign(transport, { connect }).connect(...values));
      }
      server.rooms[0].clients.getById(player.id).ref.terminate();
      await until(() => !player.net.connected && !server.rooms[0].clients.getById(player.id));
    }
    async function reconnect() {
      if (player.retry) await player.retry();
      else {
        player.room = await new v.sdk.Client(`ws://127.0.0.1:${server.port}`).reconnect(player.room.reconnectionToken);
        connect();
      }
      await until(() => player.net.connected && clientOf(player.net).picture);
    }
    connect();
    timers.push(
      setInterval(() => {
        player.net.update(performance.now(), player.input);
        player.onFrame();
        looks?.look(player.net);
      }, 16),
    );
    return player;
  }

  return {
    server,
    join,
    get room() {
      return server.rooms[0];
    },
    /** Waits for more of a player's looks to be answered, and checks all so far. */
    async expectExact(player, more = 15) {
      const count = () => looks.exact.filter(({ by }) => by === player.id).length;
      const wanted = count() + more;
      await until(() => count() >= wanted || player.errors.length > 0);
      expect(player.errors).toEqual([]);
      looks.expectRewoundAsDrawn({ atLeast: more, mayAdjust: true });
    },
  };
}

/** Collects warnings and errors until the test ends. */
export function watchConsole() {
  const lines = [];
  for (const method of ["warn", "error"]) {
    const spy = vi.spyOn(console, method).mockImplementation((...values) => lines.push(values.join(" ")));
    onTestFinished(() => spy.mockRestore());
  }
  return lines;
}
