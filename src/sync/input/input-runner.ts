import type { Emitter } from "../../base/emitter.js";
import { hashText, mix } from "../../base/hash.js";
import { snapshotJson } from "../../base/snapshot-json.js";
import type { ClientLike } from "../../colyseus/room.js";
import type { NetcodeDefinition } from "../../definition/definition.js";
import type { Picture } from "../../history/picture.js";
import { sourceOf } from "../../prediction/step.js";
import type { InputWords } from "../../wire/input-codec.js";
import type { EntityStepper } from "./entity-stepper.js";

/** An effect that a `step` raised on the server. */
export interface ServerEffect {
  readonly name: string;
  readonly data: unknown;
  /** The entity that was being stepped. */
  readonly type: string;
  readonly id: string;
}

export interface InputEvents {
  input: [client: ClientLike, input: unknown];
  effect: [effect: ServerEffect];
}

/** Is told each effect of an input, as a stamp carries it. */
export type EffectSink = (source: string, name: string, data: unknown) => void;

/** Past this many, bots that have no entities are forgotten. */
const BOTS_BEFORE_PRUNING = 64;

/** Runs one input, a client's or a bot's: its owner's steps, their effects, and then `onInput`. */
export class InputRunner {
  /** Each bot's stand-in for a client, and its last input. */
  private readonly bots = new Map<string, { readonly client: ClientLike; words: InputWords | undefined }>();
  private pruneAt = BOTS_BEFORE_PRUNING;

  constructor(
    private readonly game: NetcodeDefinition,
    private readonly stepper: EntityStepper,
    private readonly events: Pick<Emitter<InputEvents>, "emit">,
  ) {}

  run(client: ClientLike, words: InputWords, seed: number, look: () => Picture, tell?: EffectSink): void {
    const input = this.game.codec?.decode(words);
    let picture: Picture | undefined;
    this.stepper.step(client.sessionId, input, {
      dt: this.game.tickMs / 1000,
      seed,
      picture: () => (picture ??= look()),
      effect: (type, id, name, data) => {
        tell?.(sourceOf(type, id), name, snapshotJson(data));
        this.events.emit("effect", { type, id, name, data });
      },
    });
    this.events.emit("input", client, input);
  }

  /** `client` is there if the room is playing for one. A field that is left out is neutral, as in a client's input. */
  runBot(owner: string, client: ClientLike | undefined, values: object, tick: number, look: () => Picture): void {
    const { codec } = this.game;
    if (!codec) throw new Error("applyInput(): the definition has no input.");
    const bot = this.bots.get(owner) ?? this.addBot(owner);
    bot.words = codec.quantise(values, bot.words, (name) => {
      throw new Error(`applyInput("${owner}"): "${name}" cannot be ${values[name as keyof typeof values]}.`);
    });
    this.run(client ?? bot.client, bot.words, mix(hashText(owner), tick), look);
  }

  private addBot(owner: string) {
    const { bots } = this;
    if (bots.size >= this.pruneAt) {
      for (const other of bots.keys()) if (this.stepper.ownedBy(other).length === 0) bots.delete(other);
      this.pruneAt = 2 * bots.size + BOTS_BEFORE_PRUNING;
    }
    const bot = { client: { sessionId: owner }, words: undefined as InputWords | undefined };
    bots.set(owner, bot);
    return bot;
  }
}
