import { checker } from "../base/check.js";
import { hashText } from "../base/hash.js";
import type { InputOf } from "../definition/input.js";
import type { RandomStream } from "../deterministic/random.js";
import type { Fingerprint } from "../wire/handshake.js";
import { InputCodec } from "../wire/input-codec.js";
import type { InputSpec } from "../wire/input-field.js";

/** What `init` is given. */
export interface InitContext<Settings> {
  /** The length of a tick, in seconds. */
  readonly dt: number;
  /** The same on every peer, for the whole match. */
  readonly settings: Readonly<Settings>;
  /** The random stream of that name. Draws from one stream never shift another. */
  random(name?: string): RandomStream;
}

/** What `step` is given. It is reused, so do not keep it. */
export interface SimulationContext<Settings> extends InitContext<Settings> {
  /** The tick being simulated. The first is 1. */
  readonly tick: number;
  /** Players who are in `inputs` from this tick on. */
  readonly joined: readonly string[];
  /** Players who were in `inputs` until the tick before. Handle these before `joined`. */
  readonly left: readonly string[];
  /** Asks for a sound or a spark, once however often the tick is simulated. `source` tells equal names apart. */
  effect(name: string, data?: unknown, source?: string): void;
}

/** The game's own part of a simulation. */
export interface SimulationRules<World, Input, Settings, Saved = unknown> {
  /** Makes the world of tick 0. */
  init(context: InitContext<Settings>): World;
  /** Advances the world by one tick, in place. `inputs` is in order of joining. */
  step(world: World, inputs: ReadonlyMap<string, Readonly<Input>>, context: SimulationContext<Settings>): void;
  /** For a world that is not plain data: returns plain data that holds all of its state. */
  save?(world: World): Saved;
  /** Makes a new world from what `save` returned. */
  load?(saved: Saved): World;
  /** Releases a world that is no longer used, such as one in WebAssembly memory. */
  free?(world: World): void;
}

/** The argument of `defineSimulation`. */
export interface SimulationSpec<World, Inputs extends InputSpec, Settings, Saved>
  extends SimulationRules<World, InputOf<Inputs>, Settings, Saved> {
  /** Change it whenever the rules change. A client with another version is refused. */
  version: string;
  /** Ticks a second. 60 by default. */
  tickRate?: number;
  input: Inputs;
  /** Defaults, as JSON data, for what a room may choose at the start of a match. */
  settings?: Settings;
}

/** What both sides import. `defineSimulation` makes it. */
export interface SimulationDefinition<World = unknown, Input = unknown, Settings = unknown> {
  readonly version: string;
  readonly tickRate: number;
  readonly tickMs: number;
  readonly settings: Settings;
  readonly input: InputSpec;
  readonly codec: InputCodec<Input>;
  readonly fingerprint: Fingerprint;
  readonly rules: SimulationRules<World, Input, Settings>;
}

/** Describes a deterministic game, once, for the server and every client. */
export function defineSimulation<World, Inputs extends InputSpec, Settings = Record<never, never>, Saved = unknown>(
  spec: SimulationSpec<World, Inputs, Settings, Saved>,
): SimulationDefinition<World, InputOf<Inputs>, Settings> {
  const { version, tickRate = 60, input, settings = {} as Settings } = spec;
  const check = checker("defineSimulation");
  check(typeof version === "string" && version !== "", 'version must be a string, such as "1"');
  check(tickRate >= 1 && tickRate <= 240, "tickRate must be from 1 to 240");
  check(typeof input === "object" && input !== null, "input must be an object, such as { move: axis() }");
  check(typeof spec.init === "function" && typeof spec.step === "function", "init and step must be functions");
  check(!spec.save === !spec.load, "give both save and load, or neither");
  const codec = new InputCodec<InputOf<Inputs>>(input);
  const fingerprint = { version, tickRate, input: hashText(codec.description) };
  return { version, tickRate, tickMs: 1000 / tickRate, settings, input, codec, fingerprint, rules: spec };
}

/** The settings of a match, exactly as clients will read them. */
export function resolveSettings<Settings>(defaults: Settings, chosen?: Partial<Settings>): Settings {
  const given = Object.entries(chosen ?? {}).filter(([, value]) => value !== undefined);
  return JSON.parse(JSON.stringify({ ...defaults, ...Object.fromEntries(given) }));
}
