import { checkNames } from "../../base/check.js";
import { hashText } from "../../base/hash.js";
import type { ClientLike, RoomClass } from "../../colyseus/room.js";
import { isSchema } from "../../definition/messages.js";
import { checkRecordOptions, type RecordOptions } from "../../replay/record/options.js";
import { MatchRecorder } from "../../replay/record/record-rollback.js";
import type { Recording } from "../../replay/record/recording.js";
import { checkLaneOptions, type LaneOptions } from "../../server/lane-options.js";
import { mixIn, type RoomAdapter } from "../../server/room-adapter.js";
import { RoomSetup, type TakesOptions } from "../../server/room-options.js";
import type { SyncHost } from "../../server/sync-host.js";
import type { SimulationDefinition } from "../simulation.js";
import type { Socket } from "./connection.js";
import type { RollbackOptions, RollbackRoomApi } from "./server-api.js";
import { ServerMatch } from "./server-match.js";
import { MAX_SPECTATOR_DELAY_MS } from "./spectator-feed.js";

export type {
  RollbackOptions,
  RollbackRoomApi,
  RollbackRoomEvents,
  StartOptions,
} from "./server-api.js";
export type { RollbackClientStats, RollbackRoomStats } from "./stats.js";

/** What `withRollback` adds to a room. */
export interface RollbackRoom<World, Input, Settings, Commands = unknown> {
  readonly netcode: RollbackRoomApi<World, Input, Settings, Commands> & {
    /** The latest match's. Undefined without the `record` option. */
    readonly recording: Recording | undefined;
    /** Replaces some of the mixin's options for this room. Call it in `onCreate`, before any other use of `this.netcode`. */
    configure(options: Options): void;
  };
}

type Options = RollbackOptions & LaneOptions & { readonly record?: RecordOptions };

/** Makes a room that runs a deterministic simulation and relays only inputs. It needs no Schema state. */
export function withRollback<Base extends RoomClass, World, Input, Settings, Commands = unknown>(
  Room: Base,
  simulation: SimulationDefinition<World, Input, Settings, Commands>,
  options: Options = {},
): Base & RoomClass<RollbackRoom<World, Input, Settings, Commands>> & TakesOptions<Options> {
  if (!simulation?.rules) throw new Error("withRollback: the second argument must come from defineSimulation.");
  const check = (chosen: Options) => checkOptions(chosen, simulation.commands as object);
  check(options);
  return mixIn(Room, (port) => {
    const setup = new RoomSetup(port.room, options, check, (chosen) => {
      port.lanes.configure(chosen, simulation.tickMs);
      const match: ServerMatch<World, Input, Settings> = new ServerMatch(simulation, chosen, {
        nowMs: () => port.nowMs(),
        wakeAt: (timeMs, wake) => port.wakeAt(timeMs, wake),
        guard: (run) => port.guard(run),
        report: (error) => port.report(error),
        newSeed: (matchNumber) => newSeed(port, matchNumber),
        retire: () => recorder?.next(),
      });
      const recorder = chosen.record
        ? new MatchRecorder(chosen.record, port, match, simulation as SimulationDefinition)
        : undefined;
      return { match, recorder, host: hostFor(port, match, simulation, recorder) };
    });
    return { setup, api: apiFor(setup) };
  }) as Base & RoomClass<RollbackRoom<World, Input, Settings, Commands>>;
}

/** `this.netcode`: the game's side of the match, and none of the connections'. */
function apiFor<World, Input, Settings>(
  setup: RoomSetup<Options, { match: RollbackRoomApi<World, Input, Settings>; recorder: MatchRecorder | undefined }>,
): RollbackRoom<World, Input, Settings>["netcode"] {
  const match = () => setup.parts.match;
  return {
    get world() {
      return match().world;
    },
    get tick() {
      return match().tick;
    },
    get matchNumber() {
      return match().matchNumber;
    },
    get status() {
      return match().status;
    },
    get players() {
      return match().players;
    },
    get recording() {
      return setup.parts.recorder?.recording;
    },
    configure: (options) => setup.configure(options),
    on: (name, listener) => match().on(name, listener),
    start: (options) => match().start(options),
    stop: () => match().stop(),
    command: (name, ...rest) => match().command(name, ...rest),
    addBot: (id, control) => match().addBot(id, control),
    removeBot: (id) => match().removeBot(id),
    spectate: (client, spectates) => match().spectate(client, spectates),
    stats: () => match().stats(),
    clientStats: (client) => match().clientStats(client),
  };
}

function checkOptions(options: Options, declared: object): void {
  const { hashEveryTicks = 1, spectatorDelayMs = 0, commands = {}, record, ...lanes } = options;
  checkNames("withRollback", options, {
    holdStart: 0,
    hashEveryTicks: 0,
    spectatorDelayMs: 0,
    commands: 0,
    record: 0,
    secondLane: 0,
    datagrams: 0,
  });
  if (!(Number.isInteger(hashEveryTicks) && hashEveryTicks >= 0)) {
    throw new Error(`withRollback: hashEveryTicks is ${hashEveryTicks}. Give a whole number, or 0 for no hashes.`);
  }
  if (!(typeof spectatorDelayMs === "number" && spectatorDelayMs >= 0 && spectatorDelayMs <= MAX_SPECTATOR_DELAY_MS)) {
    throw new Error(`withRollback: spectatorDelayMs is ${spectatorDelayMs}. Give 0 to ${MAX_SPECTATOR_DELAY_MS}.`);
  }
  for (const [name, schema] of Object.entries(commands)) {
    if (Object.hasOwn(declared, name) && isSchema(schema)) continue;
    throw new Error(`withRollback: commands.${name} must be a Standard Schema for a command of defineSimulation.`);
  }
  checkRecordOptions("withRollback", record);
  checkLaneOptions("withRollback", lanes);
}

/** Clients learn the seed anyway, so it need only vary. Made like this, it repeats in virtual time. */
const newSeed = (port: RoomAdapter, matchNumber: number) =>
  hashText(`${port.room.roomId} ${Date.now()}`, matchNumber - 1);

function hostFor<World, Input, Settings>(
  port: RoomAdapter,
  match: ServerMatch<World, Input, Settings>,
  { fingerprint, codec }: SimulationDefinition<World, Input, Settings>,
  recorder: MatchRecorder | undefined,
): SyncHost {
  const { clients } = match;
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
    leave: (sessionId) => clients.remove(sessionId),
    hello({ client, line, send, welcome }, data) {
      const socket: Socket = {
        open: true,
        silent: false,
        lanes: line.lanes,
        send: (bytes) => socket.open && send(bytes),
        onInput: (words) => port.noteInput(client, codec, words),
      };
      sockets.set(client, socket);
      clients.connect(client.sessionId, socket, (data as { spectate?: unknown })?.spectate === true, welcome);
    },
    refused: ({ sessionId }, error) => clients.refused(sessionId, error),
    leaving: close,
    statusChanged: ({ client, line }) => clients.statusChanged(client.sessionId, line.status),
    goodbye({ client }) {
      close(client);
      clients.disconnect(client.sessionId, sockets.get(client));
    },
    message({ client }, reader) {
      return 1 + clients.receive(client.sessionId, sockets.get(client), reader);
    },
    malformed: (sessionId) => clients.malformed(sessionId),
    closing: () => clients.skipToEnd(),
    dispose() {
      // The last keyframe is taken after the "stop" listeners have run, and before the world is freed.
      match.close();
      const stopped = recorder?.stop();
      match.dispose();
      return stopped;
    },
  };
}
