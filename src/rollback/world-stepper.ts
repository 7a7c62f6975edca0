import { RandomStream } from "../deterministic/random.js";
import { Snapshot } from "../deterministic/snapshot.js";
import { Snapshotter } from "../deterministic/snapshotter.js";
import { decodeWorld, encodeWorld } from "../deterministic/world-bytes.js";
import { ByteReader } from "../wire/bytes.js";
import type { InputWords } from "../wire/input-codec.js";
import type { SimulationContext, SimulationDefinition } from "./simulation.js";
import { TICK_ZERO, type TickInputs } from "./tick.js";

/** What a match is given once, at its start. */
export interface MatchSetup<Settings> {
  readonly seed: number;
  readonly settings: Settings;
}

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
      random: (name = "") => {
        if (!this.streams.has(name)) this.streams.set(name, new RandomStream(seed, name, this.tick));
        return this.streams.get(name) as RandomStream;
      },
      effect: (name, data, source) => this.onEffect?.(this.tick, name, data, source),
    };
    if (from) {
      this.world = this.make(decodeWorld(new ByteReader(from.world)));
      this.tick = from.tick;
      return;
    }
    this.world = simulation.rules.init(this.context);
    const saved = simulation.rules.save ? {} : this.world;
    if (typeof saved !== "object" || saved === null) throw new Error("init must return the world: an object.");
    // Clients start from a copy, so this does too. It also parts the world from any constant that init returned.
    this.restore(this.save(), 0);
  }

  /** Simulates the next tick. If the game's `step` throws, the tick still counts, as it does on every peer. */
  step({ tick, players, inputs, joined, left }: TickInputs): void {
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
    this.simulation.rules.step(this.world, this.inputs, this.context);
  }

  /** Copies the world into `snapshot`. Without one, the result lasts until the next call. */
  save(snapshot = this.scratch): Snapshot {
    const { rules } = this.simulation;
    if (rules.save) return this.snapshotter.save(rules.save(this.world), snapshot, "saved");
    return this.snapshotter.save(this.world, snapshot);
  }

  /** Goes back, or forward, to a snapshot that was saved after `tick`. */
  restore(snapshot: Snapshot, tick: number): void {
    const world = this.make(this.snapshotter.restore(snapshot));
    this.dispose();
    this.world = world;
    this.tick = tick;
  }

  /** The hash of the world now. */
  hash(): number {
    return this.save().hash();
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
    return this.simulation.rules.save ? "saved" : "world";
  }

  /** Frees the world. */
  dispose(): void {
    this.simulation.rules.free?.(this.world);
  }

  private make(saved: unknown): World {
    const { rules } = this.simulation;
    return rules.load ? rules.load(saved) : (saved as World);
  }
}
