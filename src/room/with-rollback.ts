import type { ClientLike, RoomClass } from "../colyseus/room.js";
import { recordRollback } from "../replay/server/record-rollback.js";
import { checkRecordOptions, type Recording, type RecordOptions } from "../replay/server/recording.js";
import type { Socket } from "../rollback/connection.js";
import type { RollbackOptions, RollbackRoomApi } from "../rollback/server-api.js";
import { ServerMatch } from "../rollback/server-match.js";
import type { SimulationDefinition } from "../rollback/simulation.js";
import { hashText } from "../shared/hash.js";
import { type Host, mixIn, type RoomPort } from "./port.js";
import { optionsOf, type TakesOptions } from "./room-options.js";

export type {
  RollbackOptions,
  RollbackRoomApi,
  RollbackRoomEvents,
  StartOptions,
} from "../rollback/server-api.js";
export type { RollbackClientStats, RollbackRoomStats } from "../rollback/stats.js";

/** What `withRollback` adds to a room. */
export interface RollbackRoom<World, Input, Settings> {
  readonly netcode: RollbackRoomApi<World, Input, Settings> & {
    /** Undefined without the `record` option. */
    readonly recording: Recording | undefined;
  };
}

type Options = RollbackOptions & { readonly record?: RecordOptions };

/** Makes a room that runs a deterministic simulation and relays only inputs. It needs no Schema state. */
export function withRollback<Base extends RoomClass, World, Input, Settings>(
  Room: Base,
  simulation: SimulationDefinition<World, Input, Settings>,
  options: Options = {},
): Base & RoomClass<RollbackRoom<World, Input, Settings>> & TakesOptions<Options> {
  if (!simulation?.rules) throw new Error("withRollback: the second argument must come from defineSimulation.");
  checkOptions(options);
  return mixIn(Room, (port) => {
    const chosen = optionsOf(port.room, options);
    checkOptions(chosen);
    const match = new ServerMatch(simulation, chosen, {
      nowMs: () => port.nowMs(),
      wakeAt: (timeMs, wake) => port.wakeAt(timeMs, wake),
      guard: (run) => port.guard(run),
      report: (error) => port.report(error),
      newSeed: () => newSeed(port),
    });
    const recording = chosen.record ? recordRollback(chosen.record, port, match, simulation) : undefined;
    return { api: Object.assign(match, { recording }), host: hostFor(port, match, simulation, recording) };
  }) as Base & RoomClass<RollbackRoom<World, Input, Settings>>;
}

function checkOptions({ hashEveryTicks = 1, record }: Options): void {
  if (!(Number.isInteger(hashEveryTicks) && hashEveryTicks >= 0)) {
    throw new Error(`withRollback: hashEveryTicks is ${hashEveryTicks}. Give a whole number, or 0 for no hashes.`);
  }
  checkRecordOptions("withRollback", record);
}

/** Clients learn the seed anyway, so it need only vary. Made like this, it repeats in virtual time. */
const newSeed = (port: RoomPort) => hashText(`${port.room.roomId} ${Date.now()}`);

function hostFor<World, Input, Settings>(
  port: RoomPort,
  match: ServerMatch<World, Input, Settings>,
  { fingerprint, codec }: SimulationDefinition<World, Input, Settings>,
  recording: Recording | undefined,
): Host {
  const sockets = new WeakMap<ClientLike, Socket>();
  const close = (client: ClientLike) => {
    const socket = sockets.get(client);
    if (socket) socket.open = false;
  };
  return {
    model: "Rollback",
    fingerprint,
    start() {},
    join() {},
    leave: (sessionId) => match.remove(sessionId),
    hello({ client, send, welcome }, data) {
      const socket: Socket = {
        open: true,
        silent: false,
        send: (bytes) => socket.open && send(bytes),
        onInput: (words) => port.noteInput(client, codec, words),
      };
      sockets.set(client, socket);
      match.connect(client.sessionId, socket, (data as { spectate?: unknown })?.spectate === true, welcome);
    },
    leaving: close,
    statusChanged: ({ client, line }) => match.statusChanged(client.sessionId, line.status),
    goodbye({ client }) {
      close(client);
      match.disconnect(client.sessionId, sockets.get(client));
    },
    message({ client }, reader) {
      match.receive(client.sessionId, sockets.get(client), reader);
      return 1;
    },
    malformed: (sessionId) => match.refuse(sessionId, "malformed"),
    dispose() {
      // The last keyframe is taken after the "stop" listeners have run, and before the world is freed.
      match.stop();
      const stopped = recording?.stop();
      match.dispose();
      return stopped;
    },
  };
}
