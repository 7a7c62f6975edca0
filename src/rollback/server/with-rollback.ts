import { hashText } from "../../base/hash.js";
import type { ClientLike, RoomClass } from "../../colyseus/room.js";
import { recordRollback } from "../../replay/record/record-rollback.js";
import { checkRecordOptions, type Recording, type RecordOptions } from "../../replay/record/recording.js";
import { checkLaneOptions, type LaneOptions } from "../../server/lane-options.js";
import { mixIn, type RoomAdapter, type SyncHost } from "../../server/room-adapter.js";
import { RoomSetup, type TakesOptions } from "../../server/room-options.js";
import type { SimulationDefinition } from "../simulation.js";
import type { Socket } from "./connection.js";
import type { RollbackOptions, RollbackRoomApi } from "./server-api.js";
import { ServerMatch } from "./server-match.js";

export type {
  RollbackOptions,
  RollbackRoomApi,
  RollbackRoomEvents,
  StartOptions,
} from "./server-api.js";
export type { RollbackClientStats, RollbackRoomStats } from "./stats.js";

/** What `withRollback` adds to a room. */
export interface RollbackRoom<World, Input, Settings> {
  readonly netcode: RollbackRoomApi<World, Input, Settings> & {
    /** Undefined without the `record` option. */
    readonly recording: Recording | undefined;
    /** Replaces some of the mixin's options for this room. Call it in `onCreate`, before any other use of `this.netcode`. */
    configure(options: Options): void;
  };
}

type Options = RollbackOptions & LaneOptions & { readonly record?: RecordOptions };

/** Makes a room that runs a deterministic simulation and relays only inputs. It needs no Schema state. */
export function withRollback<Base extends RoomClass, World, Input, Settings>(
  Room: Base,
  simulation: SimulationDefinition<World, Input, Settings>,
  options: Options = {},
): Base & RoomClass<RollbackRoom<World, Input, Settings>> & TakesOptions<Options> {
  if (!simulation?.rules) throw new Error("withRollback: the second argument must come from defineSimulation.");
  checkOptions(options);
  return mixIn(Room, (port) => {
    const setup = new RoomSetup(port.room, options, checkOptions, (chosen) => {
      port.lanes.configure(chosen, simulation.tickMs);
      const match = new ServerMatch(simulation, chosen, {
        nowMs: () => port.nowMs(),
        wakeAt: (timeMs, wake) => port.wakeAt(timeMs, wake),
        guard: (run) => port.guard(run),
        report: (error) => port.report(error),
        newSeed: () => newSeed(port),
      });
      const recording = chosen.record ? recordRollback(chosen.record, port, match, simulation) : undefined;
      return { match, recording, host: hostFor(port, match, simulation, recording) };
    });
    return { setup, api: apiFor(setup) };
  }) as Base & RoomClass<RollbackRoom<World, Input, Settings>>;
}

/** `this.netcode`: the game's side of the match, and none of the connections'. */
function apiFor<World, Input, Settings>(
  setup: RoomSetup<Options, { match: RollbackRoomApi<World, Input, Settings>; recording: Recording | undefined }>,
): RollbackRoom<World, Input, Settings>["netcode"] {
  const match = () => setup.parts.match;
  return {
    get world() {
      return match().world;
    },
    get tick() {
      return match().tick;
    },
    get status() {
      return match().status;
    },
    get players() {
      return match().players;
    },
    get recording() {
      return setup.parts.recording;
    },
    configure: (options) => setup.configure(options),
    on: (name, listener) => match().on(name, listener),
    start: (options) => match().start(options),
    stop: () => match().stop(),
    addBot: (id, control) => match().addBot(id, control),
    removeBot: (id) => match().removeBot(id),
    spectate: (sessionId, spectates) => match().spectate(sessionId, spectates),
    stats: () => match().stats(),
    clientStats: (client) => match().clientStats(client),
  };
}

function checkOptions({ hashEveryTicks = 1, record, ...lanes }: Options): void {
  if (!(Number.isInteger(hashEveryTicks) && hashEveryTicks >= 0)) {
    throw new Error(`withRollback: hashEveryTicks is ${hashEveryTicks}. Give a whole number, or 0 for no hashes.`);
  }
  checkRecordOptions("withRollback", record);
  checkLaneOptions("withRollback", lanes);
}

/** Clients learn the seed anyway, so it need only vary. Made like this, it repeats in virtual time. */
const newSeed = (port: RoomAdapter) => hashText(`${port.room.roomId} ${Date.now()}`);

function hostFor<World, Input, Settings>(
  port: RoomAdapter,
  match: ServerMatch<World, Input, Settings>,
  { fingerprint, codec }: SimulationDefinition<World, Input, Settings>,
  recording: Recording | undefined,
): SyncHost {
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
    hello({ client, line, send, welcome }, data) {
      const socket: Socket = {
        open: true,
        silent: false,
        lanes: line.lanes,
        send: (bytes) => socket.open && send(bytes),
        onInput: (words) => port.noteInput(client, codec, words),
      };
      sockets.set(client, socket);
      match.connect(client.sessionId, socket, (data as { spectate?: unknown })?.spectate === true, welcome);
    },
    refused: ({ sessionId }, error) => match.clientRefused(sessionId, error),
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
