import { RandomStream } from "../deterministic/random.js";
import { Snapshot } from "../deterministic/snapshot.js";
import { Snapshotter } from "../deterministic/snapshotter.js";
import { decodeWorld, encodeWorld } from "../deterministic/world-bytes.js";
import { ByteReader } from "../wire/bytes.js";
import type { InputWords } from "../wire/input-codec.js";
import { dataOf } from "./commands.js";
import type { SimulationContext, SimulationDefinition, WorldStorage } from "./simulation.js";
import { TICK_ZERO, type TickInputs } from "./tick.js";

/** What a match is given once, at its start. */
export interface MatchSetup<Settings> {
  readonly seed: number;
  readonly settings: Settings;
}

const NO_COMMANDS = /* @__PURE__ */ Object.freeze([]);

/** One copy of a simulation. It steps, saves and restores a world, and knows nothing of time or networks. */
export class WorldStepper<World, Input, Settings> {
  /** Restoring and loading replace it with a new object. */
  world: World;
  /** The last tick that was simulated. */
  tick = 0;
  /** Hears of each effect that `step` raises. */
  onEffect: ((tick: number, name: string, data: unknown, source?: string) => void) | undefined;

  private readonly snapshotter = new Snapshotter();
  private readonly scratch = new Snapshot();
  /** For what the game's own `hash` returns. */
  private readonly digest = { snapshotter: new Snapshotter(), snapshot: new Snapshot() };
  private readonly storage: WorldStorage<World>;
  private readonly context: { -readonly [Key in keyof SimulationContext<Settings>]: SimulationContext<Settings>[Key] };
  private readonly streams = new Map<string, RandomStream>();
  private readonly inputs = new Map<string, Readonly<Input>>();
  private players = TICK_ZERO.players;
  private words: readonly InputWords[] = [];

  /** Starts from `init`, or from the result of `encode` at some tick. */
  constructor(
    private readonly simulation: SimulationDefinition<World, Input, Settings>,
    { seed, settings }: MatchSetup<Settings>,
    from?: { tick: number; world: Uint8Array },
  ) {
    this.context = {
      tick: 0,
      dt: 1 / simulation.tickRate,
      settings,
      joined: TICK_ZERO.joined,
      left: TICK_ZERO.left,
      commands: NO_COMMANDS,
      random: (name = "") => {
        if (!this.streams.has(name)) this.streams.set(name, new RandomStream(seed, name, this.tick));
        return this.streams.get(name) as RandomStream;
      },
      effect: (name, data, source) => this.onEffect?.(this.tick, name, data, source),
    };
    const { rules } = simulation;
    rules.physics?.checkReady();
    // A physics engine's level is never sent or stored, so every copy makes it for itself.
    const initial = from && !rules.physics ? undefined : rules.init(this.context);
    this.storage = rules.physics?.open(initial as World) ?? rules;
    if (from) {
      if (initial) this.free(initial);
      try {
        this.world = this.make(decodeWorld(new ByteReader(from.world)));
      } catch (error) {
        this.storage.dispose?.();
        throw error;
      }
      this.tick = from.tick;
      return;
    }
    this.world = initial as World;
    const saved = rules.save ? {} : this.world;
    if (typeof saved !== "object" || saved === null) throw new Error("init must return the world: an object.");
    // Clients start from a copy, so this does too. It also parts the world from any constant that init returned.
    this.restore(this.save(), 0);
  }

  /** Simulates the next tick. If the game's `step` throws, the tick still counts, as it does on every peer. */
  step({ tick, players, inputs, joined, left, commands }: TickInputs): void {
    if (tick !== this.tick + 1) throw new Error(`Tick ${tick} cannot follow tick ${this.tick}.`);
    const samePlayers = players === this.players;
    if (!samePlayers) this.inputs.clear();
    for (let i = 0; i < players.length; i++) {
      if (samePlayers && inputs[i] === this.words[i]) continue;
      // Frozen, because it is given again for as long as the input is held.
      this.inputs.set(players[i], Object.freeze(this.simulation.codec.decode(inputs[i])));
    }
    this.players = players;
    this.words = inputs;
    if (this.streams.size > 0) this.streams.clear();
    this.tick = this.context.tick = tick;
    this.context.joined = joined;
    this.context.left = left;
    this.context.commands =
      commands?.map(({ player, name, json }) => ({ player, name, data: dataOf(json) })) ?? NO_COMMANDS;
    try {
      const returned: unknown = this.simulation.rules.step(this.world, this.inputs, this.context);
      if (typeof returned === "object" && returned && returned !== this.world)
        checkReturned(returned, this.world as object);
    } finally {
      this.storage.afterStep?.(this.world);
    }
  }

  /** Copies the world into `snapshot`. Without one, the result lasts until the next call. */
  save(snapshot = this.scratch): Snapshot {
    const { storage, world } = this;
    return this.snapshotter.save(storage.save ? storage.save(world) : world, snapshot, this.root);
  }

  /** Goes back, or forward, to a snapshot that was saved after `tick`. */
  restore(snapshot: Snapshot, tick: number): void {
    const world = this.make(this.snapshotter.restore(snapshot));
    this.free(this.world);
    this.world = world;
    this.tick = tick;
  }

  /** A second world, made from a snapshot. Give it to `free` when done. */
  copy(snapshot: Snapshot): World {
    return this.make(this.read(snapshot));
  }

  free(world: World): void {
    this.storage.free?.(world);
  }

  /** Whether the game gives its own hash, which needs no snapshot. */
  get hasOwnHash(): boolean {
    return this.simulation.rules.hash !== undefined;
  }

  /** The hash of the world now. */
  hash(): number {
    const { rules } = this.simulation;
    if (!rules.hash) return this.save().hash();
    const given = rules.hash(this.world);
    if (given === undefined) throw new Error("hash must return a number or plain data, and returned nothing.");
    return this.digest.snapshotter.save(given, this.digest.snapshot, "hash(world)").hash();
  }

  /** The world now, or the one in `snapshot`, as bytes. */
  encode(snapshot = this.save()): Uint8Array {
    snapshot.settleNaNs();
    return encodeWorld(this.read(snapshot));
  }

  /** A copy of the plain data in a snapshot, for `firstDifference`. Its paths start at `root`. */
  read(snapshot = this.save()): unknown {
    return new Snapshotter().restore(snapshot);
  }

  get root(): string {
    return this.storage.save ? "saved" : "world";
  }

  /** Frees the world. */
  dispose(): void {
    this.free(this.world);
    this.storage.dispose?.();
  }

  private make(saved: unknown): World {
    return this.storage.load ? this.storage.load(saved) : (saved as World);
  }
}

/** An arrow function returns whatever it last did, so only what is surely a mistake is refused. */
function checkReturned(returned: object, world: object): void {
  if (returned instanceof Promise) throw new Error("step returned a promise. It must do all of its work at once.");
  const keys = Object.keys(returned).join();
  if (keys && keys === Object.keys(world).join()) {
    throw new Error("step returned a new world, which is ignored. Change the world that it is given.");
  }
}
