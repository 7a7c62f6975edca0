import { hashText, mix, seededRandom } from "./hash.js";
import type { Picture } from "./picture.js";
import type { StepContext } from "./track-spec.js";

/** The server picks both ids, so a client has no say in anything that grows from this. */
export const sessionSeed = (roomId: string, sessionId: string): number => hashText(`${roomId} ${sessionId}`);

/** `count` is how many actions of this name the server has run for the session. Refused ones do not move it. */
export const actionSeed = (seed: number, name: string, count: number): number => mix(hashText(name, seed), count);

/** Tells one entity's effects and random numbers from another's. */
export const sourceOf = (type: string, id: string): string => `${type}/${id}`;

/** What a step needs to know of its input, beyond the values. */
export interface StepSetting {
  readonly dt: number;
  /** From the session's seed and the input's number. */
  readonly seed: number;
  picture(): Picture;
  effect(type: string, id: string, name: string, data: unknown): void;
}

/** Both sides make the context here. Its functions work when destructured. */
export function stepContext(setting: StepSetting, type: string, id: string): StepContext {
  let random: (() => number) | undefined;
  return {
    dt: setting.dt,
    id,
    random: () => (random ??= seededRandom(hashText(sourceOf(type, id), setting.seed)))(),
    effect: (name, data) => setting.effect(type, id, name, data),
    seen: <Drawn>(other: string) => {
      const entities = setting.picture().entities[other];
      if (!entities) throw new Error(`seen("${other}"): the definition tracks no such type.`);
      return entities as ReadonlyMap<string, Drawn>;
    },
  };
}
