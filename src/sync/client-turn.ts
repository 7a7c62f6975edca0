import type { Picture } from "../history/picture.js";
import { UNSEEN } from "../prediction/pose.js";
import { effectSeeds, type PredictedAction } from "../prediction/step.js";
import { type Claim, NO_CLAIM } from "../rewind/rewinder.js";
import type { Rewind } from "../weapons/rewind.js";
import type { InputWords } from "../wire/input-codec.js";
import type { RaisedEffect } from "../wire/stamp.js";
import type { Turn } from "./input/server-step.js";
import type { Aim, PlayerRewinds } from "./player-rewinds.js";

/** An input, with what its client says was on the screen. */
export interface ClaimedInput {
  words: InputWords;
  values?: unknown;
  claim: Claim;
  aim?: Aim & { claim: Claim };
}

const screenOf = (rewinds: PlayerRewinds, aim: Aim & { claim: Claim }) => () => rewinds.screen(aim.claim, aim);

/** One tick of a client. */
export class ClientTurn implements Turn {
  readonly words: InputWords;
  readonly values: unknown;
  readonly behindTicks: number;
  readonly screen: Turn["screen"];

  constructor(
    private readonly player: { readonly rewinds: PlayerRewinds; raised(effect: RaisedEffect): void },
    readonly input: ClaimedInput,
    readonly number: number,
    readonly seed: number,
    readonly timeMs: number,
    readonly actions: readonly PredictedAction[],
    readonly isTold: boolean,
  ) {
    this.words = input.words;
    this.values = input.values;
    this.behindTicks = input.aim?.behindTicks ?? 0;
    this.screen = input.aim && screenOf(player.rewinds, input.aim);
  }

  picture(): Picture {
    return this.player.rewinds.look(this.input.claim);
  }

  rewind(name: string, number: number): Rewind {
    const { aim, claim } = this.input;
    const aimed = aim?.behindTicks === UNSEEN ? NO_CLAIM : aim?.claim;
    return this.player.rewinds.rewind(aimed ?? claim, aim, effectSeeds(name), { name, number });
  }

  tell(source: string, name: string, data: unknown): void {
    this.player.raised([this.number, source, name, data]);
  }
}
