import type { SdkModule } from "./colyseus-client.js";
import { prepareMatchMaker, RoomHost, type ServerModule } from "./colyseus-server.js";
import { namedRandom } from "./link.js";
import { type JoinOptions, Player, type SimulatedPlayer, type Stage } from "./player.js";
import { checkDuration, Scheduler } from "./scheduler.js";
import { VirtualGlobals } from "./virtual-globals.js";

const ID_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
const ID_LENGTH = 9;
const MAX_FPS = 10_000;

/** Options for `simulateRoom`. */
export interface SimulationOptions<ClientRoom> {
  /** The client module: `import * as sdk from "colyseus.js"`, or `"@colyseus/sdk"`. */
  readonly sdk: SdkModule<ClientRoom>;
  /** `import * as server from "colyseus"`. Needed from Colyseus 0.17 on, and by a room that uses `presence`. */
  readonly server?: ServerModule;
  /** Decides the ids, the jitter, and the phase of stalls and render loops. 1 by default. */
  readonly seed?: number;
  /** Passed to the room's `onCreate`. */
  readonly options?: object;
  /** A larger message from a client closes its connection. 4096 by default, as in Colyseus's WebSocket transport. */
  readonly maxPayloadBytes?: number;
  /** Whether second lanes may use datagrams, which are simulated. By default, if the room has the `datagrams` option. */
  readonly datagrams?: boolean;
}

/** Options for `Simulation.everyFrame`. */
export interface RenderLoopOptions {
  /** Render frames a second. 60 by default. */
  readonly fps?: number;
  /** How fast this display's clock runs, in parts per million. It scales the times that the callback is given. */
  readonly driftPpm?: number;
}

/** A room and its clients, in virtual time. */
export interface Simulation<Room, ClientRoom> {
  /** The server's real Room. */
  readonly room: Room;
  /** Virtual time, from 0. `performance.now()` gives the same. */
  readonly nowMs: number;
  /** Timeouts and intervals that are still set. After `dispose`, these are leaks. */
  readonly pendingTimers: number;
  /** Advances until a new client's join resolves, which is before its state arrives. Rejects if the room refuses. */
  join(options?: JoinOptions): Promise<SimulatedPlayer<ClientRoom>>;
  /** Starts a render loop with a seeded phase. Returns a function that stops it. */
  everyFrame(render: (nowMs: number) => void, options?: RenderLoopOptions): () => void;
  /** Runs all that is due in the next `ms`. Promises do not settle meanwhile. What a callback throws comes out here. */
  advance(ms: number): void;
  /** Like `advance`, but lets promises settle after each event. */
  advanceAsync(ms: number): Promise<void>;
  /**
   * Makes the server's timers and incoming messages wait for the next `ms`. Clients go on. In the room's own code, such
   * as `onTick`, it stands for work that takes that long.
   */
  stallServer(ms: number): void;
  /** Disconnects everyone, runs `onDispose`, and restores the real clocks. */
  dispose(): Promise<void>;
}

/** Creates a room in virtual time. Global timers and clocks are virtual until `dispose`. */
export async function simulateRoom<Room extends object, ClientRoom>(
  RoomClass: new () => Room,
  options: SimulationOptions<ClientRoom>,
): Promise<Simulation<Room, ClientRoom>> {
  if (typeof options?.sdk?.Client !== "function") {
    throw new Error('simulateRoom: the sdk option is missing. Pass it: import * as sdk from "colyseus.js".');
  }
  await prepareMatchMaker(options.server);
  const scheduler = new Scheduler();
  const globals = new VirtualGlobals(scheduler);
  globals.install();
  try {
    const host = new RoomHost(RoomClass, seededId(options.seed, "room"), options.server);
    host.onDisposing(() => scheduler.hook(host.disposed));
    await scheduler.runUntil("onCreate", scheduler.hook(host.create(options.options ?? {})));
    return new RoomSimulation(host, scheduler, globals, options);
  } catch (error) {
    globals.uninstall();
    throw error;
  }
}

function seededId(seed = 1, name: string): string {
  const random = namedRandom(seed, name);
  return Array.from({ length: ID_LENGTH }, () => ID_LETTERS[Math.floor(random() * ID_LETTERS.length)]).join("");
}

class RoomSimulation<Room extends object, ClientRoom> implements Simulation<Room, ClientRoom>, Stage {
  readonly room: Room;
  readonly sdk: SdkModule<ClientRoom>;
  readonly maxPayloadBytes: number;
  readonly datagrams: boolean | undefined;
  readonly players = new Set<Player<unknown>>();
  private readonly seed: number;
  private readonly loopStoppers = new Set<() => void>();
  private joins = 0;
  private loops = 0;
  private disposal: Promise<void> | undefined;

  constructor(
    readonly host: RoomHost<Room>,
    private readonly scheduler: Scheduler,
    private readonly globals: VirtualGlobals,
    { sdk, seed = 1, maxPayloadBytes = 4096, datagrams }: SimulationOptions<ClientRoom>,
  ) {
    this.room = host.room;
    this.sdk = sdk;
    this.maxPayloadBytes = maxPayloadBytes;
    this.datagrams = datagrams;
    this.seed = seed;
  }

  get nowMs(): number {
    return this.scheduler.nowMs;
  }

  get pendingTimers(): number {
    return this.globals.pendingTimers.size;
  }

  enter(): Scheduler {
    if (this.disposal) throw new Error("This simulation is disposed. Start another with simulateRoom.");
    this.globals.install();
    return this.scheduler;
  }

  async join(options: JoinOptions = {}): Promise<SimulatedPlayer<ClientRoom>> {
    const sessionId = seededId(this.seed, `player ${this.joins++}`);
    const player = new Player<ClientRoom>(this, sessionId, options);
    this.players.add(player);
    await player.join(sessionId);
    return player;
  }

  everyFrame(render: (nowMs: number) => void, { fps = 60, driftPpm = 0 }: RenderLoopOptions = {}): () => void {
    if (!(fps > 0 && fps <= MAX_FPS)) throw new Error(`everyFrame: fps is ${fps}. Give a rate up to ${MAX_FPS}.`);
    if (!(Math.abs(driftPpm) < 1e6)) throw new Error(`everyFrame: driftPpm is ${driftPpm}. Keep it within a million.`);
    const scheduler = this.enter();
    const clockRate = 1 + driftPpm / 1e6;
    const periodMs = 1000 / fps / clockRate;
    const startMs = scheduler.nowMs;
    const firstMs = startMs + periodMs * namedRandom(this.seed, `loop ${this.loops++}`)();
    let frames = 0;
    const frame = () => {
      next = scheduler.schedule(firstMs + ++frames * periodMs, "client", frame);
      render(scheduler.nowMs + (scheduler.nowMs - startMs) * (clockRate - 1));
    };
    let next = scheduler.schedule(firstMs, "client", frame);
    const stop = () => {
      next.run = undefined;
      this.loopStoppers.delete(stop);
    };
    this.loopStoppers.add(stop);
    return stop;
  }

  advance(ms: number): void {
    checkDuration("advance", ms);
    this.enter().advance(ms);
  }

  async advanceAsync(ms: number): Promise<void> {
    checkDuration("advanceAsync", ms);
    await this.enter().advanceAsync(ms);
  }

  stallServer(ms: number): void {
    checkDuration("stallServer", ms);
    const { scheduler } = this;
    const freeMs = Math.max(scheduler.serverStalledUntilMs, scheduler.clockMs);
    scheduler.serverStalledUntilMs = Math.max(freeMs, scheduler.clockMs + ms);
    scheduler.serverBusyMs += scheduler.serverStalledUntilMs - freeMs;
  }

  dispose(): Promise<void> {
    this.disposal ??= this.shutDown(this.enter());
    return this.disposal;
  }

  private async shutDown(scheduler: Scheduler): Promise<void> {
    try {
      for (const stop of this.loopStoppers) stop();
      scheduler.serverStalledUntilMs = 0;
      await scheduler.runUntil("dispose()", this.host.dispose());
      await scheduler.runUntil("dispose()", Promise.all([...this.players].map((player) => player.hangUp())));
    } finally {
      this.globals.uninstall();
    }
  }
}
