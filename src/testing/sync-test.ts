import { type Difference, firstDifference } from "../deterministic/difference.js";
import { RandomStream } from "../deterministic/random.js";
import { Snapshot } from "../deterministic/snapshot.js";
import { type IssuedCommand, ownCommand } from "../rollback/commands.js";
import { resolveSettings, type SimulationDefinition } from "../rollback/simulation.js";
import { followingTick, MAX_PLAYERS, TICK_ZERO, type TickInputs } from "../rollback/tick.js";
import { WorldStepper } from "../rollback/world-stepper.js";
import type { InputSpec } from "../wire/input-field.js";

/** Options for `syncTest`. */
export interface SyncTestOptions<World, Input, Settings, Commands = unknown> {
  /** 600 by default. */
  readonly ticks?: number;
  /** How many players join at the first tick, or their ids. 2 by default, named "p1" and "p2". */
  readonly players?: number | readonly string[];
  /** How far each rollback goes. 8 by default. */
  readonly rollbackTicks?: number;
  /** The match's seed, which also decides the default inputs. 1 by default. */
  readonly seed?: number;
  readonly settings?: Partial<Settings>;
  /** A player's controls for a tick. By default every control is worked at random. */
  input?(player: string, tick: number, world: World): Partial<Input>;
  /** The commands of a tick. By default there are none. */
  commands?(tick: number, world: World): readonly IssuedCommand<Commands>[] | undefined;
}

/** Thrown by `syncTest`. */
export class SyncTestError extends Error implements Difference {
  override readonly name = "SyncTestError";
  readonly path: string;
  readonly expected: string;
  readonly actual: string;

  constructor(
    readonly tick: number,
    { path, expected, actual }: Difference,
  ) {
    super(
      `At tick ${tick}, ${path} was ${expected}, but ${actual} when simulated again. ` +
        "Look in step for Math.random, a clock, or state that is kept outside the world.",
    );
    this.path = path;
    this.expected = expected;
    this.actual = actual;
  }
}

/**
 * Runs one copy of a simulation straight on, as a server does, and rolls another back at every tick.
 * Throws a `SyncTestError` at the first field that differs. Otherwise returns the last tick's hash.
 */
export function syncTest<World, Input, Settings, Commands = unknown>(
  simulation: SimulationDefinition<World, Input, Settings, Commands>,
  options: SyncTestOptions<World, NoInfer<Input>, NoInfer<Settings>, NoInfer<Commands>> = {},
): { ticks: number; hash: number } {
  const { ticks = 600, players = 2, rollbackTicks = 8, seed = 1 } = options;
  const playerCount = typeof players === "number" ? players : players.length;
  checkCount("ticks", ticks, Number.MAX_SAFE_INTEGER);
  checkCount("rollbackTicks", rollbackTicks, 1000);
  checkCount("players", playerCount, MAX_PLAYERS);
  const ids = typeof players === "number" ? Array.from({ length: players }, (_, i) => `p${i + 1}`) : [...players];
  const { codec } = simulation;
  const controls = options.input ?? randomControls<Input>(simulation.input, seed);
  const setup = { seed, settings: resolveSettings(simulation.settings, options.settings) };
  const straight = new WorldStepper(simulation, setup);
  const rolled = new WorldStepper(simulation, setup, { tick: 0, world: straight.encode() });
  const ring = Array.from({ length: rollbackTicks + 1 }, () => ({
    inputs: TICK_ZERO,
    straight: new Snapshot(),
    rolled: new Snapshot(),
    hash: 0,
    ownHash: 0,
  }));
  const at = (tick: number) => ring[tick % ring.length];

  const nextInputs = (previous: TickInputs): TickInputs => {
    const next = followingTick(codec, previous, previous.tick === 0 ? ids : []);
    const inputs = next.inputs.map((held, i) => codec.quantise(controls(ids[i], next.tick, straight.world), held));
    const issued = options.commands?.(next.tick, straight.world) as IssuedCommand[] | undefined;
    const commands = issued?.map((command) => ownCommand(simulation.commands, command));
    return { ...next, inputs, commands };
  };

  try {
    rolled.save(at(0).rolled);
    for (let tick = 1; tick <= ticks; tick++) {
      const now = at(tick);
      now.inputs = nextInputs(at(tick - 1).inputs);
      straight.step(now.inputs);
      now.hash = straight.save(now.straight).hash();
      now.ownHash = straight.hasOwnHash ? straight.hash() : now.hash;
      const from = Math.max(0, tick - rollbackTicks);
      rolled.restore(at(from).rolled, from);
      while (rolled.tick < tick) {
        const again = at(rolled.tick + 1);
        rolled.step(again.inputs);
        const difference =
          rolled.save(again.rolled).hash() === again.hash
            ? rolled.hasOwnHash && firstDifference(again.ownHash, rolled.hash(), "hash(world)")
            : firstDifference(straight.read(again.straight), rolled.read(again.rolled), rolled.root);
        if (difference) throw new SyncTestError(rolled.tick, difference);
      }
    }
    return { ticks, hash: at(ticks).ownHash };
  } finally {
    straight.dispose();
    rolled.dispose();
  }
}

/** Holds each control for a few ticks, and favours the ends of its range, as keys do. */
function randomControls<Input>(spec: InputSpec, seed: number): (player: string, tick: number) => Partial<Input> {
  const held = new Map<string, Record<string, unknown>>();
  return (player, tick) => {
    const random = new RandomStream(seed, `controls of ${player}`, tick);
    const values = held.get(player) ?? {};
    held.set(player, values);
    for (const [name, { maxCode, decode, button }] of Object.entries(spec)) {
      if (button === "once") values[name] = false;
      if (!random.chance(0.15)) continue;
      values[name] = decode(random.chance(0.5) ? random.int(0, maxCode) : random.pick([0, maxCode]));
    }
    return values as Partial<Input>;
  };
}

function checkCount(name: string, count: number, max: number): void {
  if (Number.isInteger(count) && count >= 1 && count <= max) return;
  throw new Error(`syncTest: ${name} is ${count}. Give a whole number from 1 to ${max}.`);
}
