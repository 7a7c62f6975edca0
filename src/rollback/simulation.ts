import { checker, checkNames } from "../base/check.js";
import { hashText } from "../base/hash.js";
import type { InputOf } from "../definition/input.js";
import { isSchema, type MessageSchemas } from "../definition/messages.js";
import type { RandomStream } from "../deterministic/random.js";
import type { Fingerprint } from "../wire/handshake.js";
import { checkInput, InputCodec } from "../wire/input-codec.js";
import type { InputSpec } from "../wire/input-field.js";
import type { Command } from "./commands.js";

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
export interface SimulationContext<Settings, Commands = unknown> extends InitContext<Settings> {
  /** The tick being simulated. The first is 1. */
  readonly tick: number;
  /** Players who are in `inputs` from this tick on. */
  readonly joined: readonly string[];
  /** Players who were in `inputs` until the tick before. Handle these before `joined`. */
  readonly left: readonly string[];
  /** This tick's commands, in the one order that every peer has. */
  readonly commands: readonly Command<Commands>[];
  /** Asks for a sound or a spark, once however often the tick is simulated. `source` tells equal names apart. */
  effect(name: string, data?: unknown, source?: string): void;
}

/** How the worlds of one copy of a simulation are saved, made again and released. */
export interface WorldStorage<World> {
  save?(world: World): unknown;
  load?(saved: unknown): World;
  free?(world: World): void;
  /** Runs after each tick, whether or not that is saved. */
  afterStep?(world: World): void;
  /** No world of this copy is used any more. */
  dispose?(): void;
}

/** Saves a world that holds a physics engine's. `rapierPhysics` makes one. */
export interface Physics {
  /** Throws unless the engine can be used. */
  checkReady(): void;
  /** Learns the level from a world that `init` has just made. */
  open<World>(initial: World): WorldStorage<World>;
}

/** The game's own part of a simulation. */
export interface SimulationRules<World, Input, Settings, Saved = unknown, Commands = unknown> {
  /** Makes the world of tick 0. */
  init(context: InitContext<Settings>): World;
  /** Advances the world by one tick, in place. `inputs` is in order of joining. */
  step(
    world: World,
    inputs: ReadonlyMap<string, Readonly<Input>>,
    context: SimulationContext<Settings, Commands>,
  ): void;
  /** For a world that is not plain data: returns plain data that holds all of its state. */
  save?(world: World): Saved;
  /** Makes a new world from what `save` returned. */
  load?(saved: Saved): World;
  /** Releases a world that is no longer used, such as one in WebAssembly memory. */
  free?(world: World): void;
  /** Takes the place of `save`, `load` and `free`, as in `physics: rapierPhysics(RAPIER)`. */
  physics?: Physics;
  /** What peers compare in place of the whole saved world: a number, or any plain data, which is then hashed. */
  hash?(world: World): unknown;
}

/** The argument of `defineSimulation`. */
export interface SimulationSpec<World, Inputs extends InputSpec, Settings, Saved, Commands = unknown>
  extends SimulationRules<World, InputOf<Inputs>, Settings, Saved, Commands> {
  /** Change it whenever the rules change. A client with another version is refused. */
  version: string;
  /** Ticks a second. 60 by default. */
  tickRate?: number;
  /** A game that has only commands may leave it out. */
  input?: Inputs;
  /** What `match.command` and the room may issue, by name: each a Standard Schema, or `typed()`. */
  commands?: Commands & MessageSchemas;
  /** Defaults, as JSON data, for what a room may choose at the start of a match. */
  settings?: Settings;
}

/** What both sides import. `defineSimulation` makes it. */
export interface SimulationDefinition<World = unknown, Input = unknown, Settings = unknown, Commands = unknown> {
  readonly version: string;
  readonly tickRate: number;
  readonly tickMs: number;
  readonly settings: Settings;
  readonly input: InputSpec;
  readonly commands: Commands;
  readonly codec: InputCodec<Input>;
  readonly fingerprint: Fingerprint;
  readonly rules: SimulationRules<World, Input, Settings>;
}

/** Describes a deterministic game, once, for the server and every client. */
export function defineSimulation<
  World,
  Inputs extends InputSpec = Record<never, never>,
  Settings = Record<never, never>,
  Saved = unknown,
  Commands = unknown,
>(
  spec: SimulationSpec<World, Inputs, Settings, Saved, Commands>,
): SimulationDefinition<World, InputOf<Inputs>, Settings, Commands> {
  const { version, tickRate = 60, settings = {} as Settings, commands = {} as Commands & MessageSchemas } = spec;
  const input = (spec.input ?? (spec.commands && {})) as InputSpec;
  const check = checker("defineSimulation");
  checkNames("defineSimulation", spec, {
    version: 0,
    tickRate: 0,
    input: 0,
    commands: 0,
    settings: 0,
    init: 0,
    step: 0,
    save: 0,
    load: 0,
    free: 0,
    physics: 0,
    hash: 0,
  });
  check(typeof version === "string" && version !== "", 'version must be a string, such as "1"');
  check(tickRate >= 1 && tickRate <= 240, "tickRate must be from 1 to 240");
  check(typeof input === "object" && input !== null, "input must be an object, such as { move: axis() }");
  check(typeof spec.init === "function" && typeof spec.step === "function", "init and step must be functions");
  const isAsync = (run: unknown) => (run as object | undefined)?.constructor.name === "AsyncFunction";
  check(
    ![spec.init, spec.step, spec.save, spec.load].some(isAsync),
    "init, step, save and load cannot be async. Await what they need first",
  );
  check(!spec.save === !spec.load, "give both save and load, or neither");
  check(!spec.physics || typeof spec.physics.open === "function", "physics must come from rapierPhysics(RAPIER)");
  check(!spec.physics || !(spec.save || spec.free), "physics saves and frees the world, so give no save, load or free");
  check(!spec.hash || typeof spec.hash === "function", "hash must be a function of the world");
  const names = Object.keys(commands).sort();
  for (const name of names) check(isSchema(commands[name]), `commands.${name} must be a Standard Schema or typed()`);
  checkInput(input);
  const codec = new InputCodec<InputOf<Inputs>>(input);
  const fingerprint = { version, tickRate, input: hashText(codec.description), commands: hashText(names.join()) };
  const rules = spec as unknown as SimulationRules<World, InputOf<Inputs>, Settings>;
  return { version, tickRate, tickMs: 1000 / tickRate, settings, input, commands, codec, fingerprint, rules };
}

/** The settings of a match, exactly as clients will read them. */
export function resolveSettings<Settings>(defaults: Settings, chosen?: Partial<Settings>): Settings {
  const given = Object.entries(chosen ?? {}).filter(([, value]) => value !== undefined);
  return JSON.parse(JSON.stringify({ ...defaults, ...Object.fromEntries(given) }));
}
