import type { Emitter } from "../../base/emitter.js";
import { hashText, mix } from "../../base/hash.js";
import type { ActionMessage } from "../../colyseus/exceptions.js";
import type { ClientLike } from "../../colyseus/room.js";
import type { Rewind, RewindSource } from "../../weapons/rewind.js";
import type { InputWords } from "../../wire/input-codec.js";
import type { EntityStepper } from "./entity-stepper.js";
import { type ServerEffect, ServerStep, type SharedTick, type Turn } from "./server-step.js";

export interface InputEvents {
  input: [client: ClientLike, input: unknown];
  effect: [effect: ServerEffect];
}

export type EffectHandler = (client: ClientLike, effect: ServerEffect, rewind: Rewind) => unknown;

/** What running inputs needs from the room. */
export interface RunnerRoom {
  readonly past: RewindSource & { rewindTo(timeMs: number, earliestMs: number, shooter: string, seed: number): Rewind };
  readonly stepper: EntityStepper;
  readonly events: Pick<Emitter<InputEvents>, "emit" | "has">;
  readonly shared: SharedTick | undefined;
  guard(run: () => unknown, action?: ActionMessage): void;
}

/** Past this many, bots that have no entities are forgotten. */
const BOTS_BEFORE_PRUNING = 64;

/** Runs one input, a client's or a bot's: its owner's steps, their effects, and then `onInput`. */
export class InputRunner {
  /** Each bot's stand-in for a client, and its last input. */
  private readonly bots = new Map<string, { readonly client: ClientLike; words: InputWords | undefined }>();
  private pruneAt = BOTS_BEFORE_PRUNING;
  private readonly dueBots = new Map<string, () => void>();
  readonly handlers = new Map<string, EffectHandler>();
  /** What the room gave `setContext`. */
  context: unknown;
  private hasAskedForContext = false;

  constructor(private readonly room: RunnerRoom) {}

  run(client: ClientLike, turn: Turn): void {
    const { past, stepper, events } = this.room;
    const { game } = past;
    const shared = game.steersShared ? this.room.shared : undefined;
    const input = turn.values ?? game.codec?.decode(turn.words);
    const owner = client.sessionId;
    const setting = new ServerStep(this.room, this.handlers, owner, turn, shared, this.checkedContext());
    shared?.stepped(owner, turn.words);
    stepper.step(owner, input, setting);
    if (setting.raised) this.handle(client, setting.raised, turn);
    if (events.has("input")) events.emit("input", client, input);
  }

  /** `client` is there if the room is playing for one. A field that is left out is neutral, as in a client's input. */
  runBot(owner: string, client: ClientLike | undefined, values: object, tick: number): void {
    const { codec } = this.room.past.game;
    if (!codec) throw new Error("applyInput(): the definition has no input.");
    const bot = this.bots.get(owner) ?? this.addBot(owner);
    bot.words = codec.quantise(values, bot.words, (name) => {
      throw new Error(`applyInput("${owner}"): "${name}" cannot be ${values[name as keyof typeof values]}.`);
    });
    const { words } = bot;
    const run = () => this.stepBot(client ?? bot.client, words, tick);
    if (this.room.past.game.steersShared) this.dueBots.set(owner, run);
    else run();
  }

  /** Where inputs move shared entities, bots wait for the next tick and are stepped with the players. */
  runDueBots(): void {
    const due = [...this.dueBots.values()];
    this.dueBots.clear();
    for (const run of due) run();
  }

  private stepBot(client: ClientLike, words: InputWords, tick: number): void {
    const { past } = this.room;
    const owner = client.sessionId;
    const seed = mix(hashText(owner), tick);
    this.run(client, {
      words,
      number: tick,
      seed,
      timeMs: past.nowMs,
      actions: [],
      behindTicks: 0,
      isTold: false,
      tell() {},
      picture: () => past.pictureAt(past.nowMs, owner),
      rewind: (name, number) => ({
        ...past.rewindTo(past.nowMs, -Infinity, owner, mix(seed, number)),
        action: { name, number },
      }),
    });
  }

  private checkedContext(): unknown {
    if (this.context === undefined && this.room.past.game.needsContext && !this.hasAskedForContext) {
      this.hasAskedForContext = true;
      this.room.guard(() => {
        throw new Error("The definition declares a context. Give it to this.netcode.setContext() in onCreate.");
      });
    }
    return this.context;
  }

  /** After the steps, so that a handler finds the entities as they are, and may change them. */
  private handle(client: ClientLike, raised: readonly [ServerEffect, number][], turn: Turn): void {
    for (const [effect, number] of raised) {
      const { name, data } = effect;
      const run = () => this.handlers.get(name)?.(client, effect, turn.rewind(name, number));
      // Only a real client can be named to Colyseus as the sender of a message.
      this.room.guard(run, turn.isTold ? { client, type: name, payload: data } : undefined);
    }
  }

  private addBot(owner: string) {
    const { bots } = this;
    if (bots.size >= this.pruneAt) {
      for (const other of bots.keys()) if (this.room.stepper.ownedBy(other).length === 0) bots.delete(other);
      this.pruneAt = 2 * bots.size + BOTS_BEFORE_PRUNING;
    }
    const bot = { client: { sessionId: owner }, words: undefined as InputWords | undefined };
    bots.set(owner, bot);
    return bot;
  }
}
