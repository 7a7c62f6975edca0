import { arena, restless } from "../rollback/fixtures.js";
import { fireEvery, simulateRange, withTarget } from "./range.js";
import { version } from "./versions.js";

/** The test kit stands in for a room's datagrams, so these are never asked. */
export const DATAGRAMS = { iceServers: [], accept: () => undefined, close() {} };

/** A room of each sync model with one busy client, behind one face. `handle()` is its `net` or `match`. */
export const LANE_MODELS = [
  {
    model: "state sync",
    async open({ v = version("0.16"), link = "weak", options = {} } = {}) {
      const { sim, room, join } = await simulateRange({ v, options, setup: withTarget });
      const client = await join({ link });
      fireEvery(client, 20);
      const faults = () => client.net.stats.corrections + room.shots.filter(({ verdict }) => !verdict.hit).length;
      return { sim, client, player: client.connection, handle: () => client.net, faults };
    },
  },
  {
    model: "rollback",
    async open({ v = version("0.16"), link = "weak", options = {} } = {}) {
      const { sim, join } = await arena(undefined, { colyseus: v, options });
      const client = await join({ link, input: restless(1) });
      return {
        sim,
        client,
        player: client.player,
        handle: () => client.match,
        faults: () => client.match.stats.desyncs,
      };
    },
  },
];

const echoes = new WeakMap();

/** Has a game's own numbered messages echoed. Returns what each end has heard, and a function that sends the next. */
export function echo(serverRoom, clientRoom, padding = (_count) => 0) {
  echoes.set(serverRoom, (echoes.get(serverRoom) ?? 0) + 1);
  const type = `echo ${echoes.get(serverRoom)}`;
  const heard = { server: [], client: [] };
  serverRoom.onMessage(type, (client, [count]) => {
    heard.server.push(count);
    client.send(type, [count, "x".repeat(6 * padding(count))]);
  });
  clientRoom.onMessage(type, ([count]) => heard.client.push(count));
  const sent = [];
  const send = () => clientRoom.send(type, [sent.push(sent.length) - 1, "x".repeat(padding(sent.length))]);
  return { heard, sent, send };
}

/**
 * Keeps each address to which a client dials a second WebSocket. The client gets `standIn(url, dial)` for its socket,
 * which by default is the real one.
 */
export function watchDials(clientRoom, standIn = (url, dial) => dial(url)) {
  const first = clientRoom.connection.transport.ws;
  const { constructor: Real } = first;
  const urls = [];
  const dial = (url) => new Real(url);
  first.constructor = new Proxy(Real, { construct: (_, [url]) => urls.push(url) && standIn(url, dial) });
  return { urls, dial };
}
