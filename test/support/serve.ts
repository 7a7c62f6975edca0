// biome-ignore-all lint/suspicious/noExplicitAny: the four generations of Colyseus share no types
import { type Link, type LinkProxy, startProxy } from "colyseus-netcode/testing";

const HOST = "127.0.0.1";

// A generation's matchmaker is a singleton, so servings that overlap share one server.
const running = new Map<object, { users: number; names: Set<string>; started: Promise<any> }>();

async function start({ core, WebSocketTransport }) {
  const transport = new WebSocketTransport();
  const server = new core.Server({ transport, greet: false, gracefullyShutdown: false });
  await server.listen(0, HOST);
  return { server, http: transport.server, port: transport.server.address().port };
}

/** Serves rooms by name over real sockets, on a free loopback port. */
export async function serve(modules, roomClasses: Record<string, any>) {
  const shared = running.get(modules) ?? { users: 0, names: new Set(), started: start(modules) };
  running.set(modules, shared);
  shared.users++;
  const { server, http, port } = await shared.started;

  const rooms: any[] = [];
  const proxies: LinkProxy[] = [];
  const clientRooms: any[] = [];
  const names: Record<string, string> = {};
  for (const [name, RoomClass] of Object.entries(roomClasses)) {
    names[name] = shared.names.has(name) ? `${name}_${shared.names.size}` : name;
    shared.names.add(names[name]);
    server.define(names[name], RoomClass).on("create", (room) => rooms.push(room));
  }

  let closing: Promise<void> | undefined;
  async function close() {
    for (const room of clientRooms) if (room.reconnection) room.reconnection.enabled = false;
    await Promise.all(rooms.map((room) => room.disconnect()));
    await Promise.all(proxies.map((proxy) => proxy.close()));
    if (--shared.users > 0) return;
    running.delete(modules);
    await server.gracefullyShutdown(false);
    http.closeAllConnections();
  }

  return {
    port: port as number,
    /** The Colyseus `Server`. */
    colyseus: server,
    /** The server's Rooms, in order of creation. */
    rooms,
    /** One for each join that named a link, in order. */
    proxies,
    /** Joins or creates a room, and returns the client's Room. */
    async join(name: string, { link, options, seed }: { link?: Link; options?: object; seed?: number } = {}) {
      const proxy = link && (await startProxy({ target: port, link, seed: seed ?? proxies.length + 1 }));
      if (proxy) proxies.push(proxy);
      const client = new modules.sdk.Client(`ws://${HOST}:${proxy ? proxy.port : port}`);
      const room = await client.joinOrCreate(names[name] ?? name, options);
      clientRooms.push(room);
      return room;
    },
    close: () => (closing ??= close()),
  };
}
