import { hashText, mix, seededRandom } from "../base/hash.js";
import { fieldRounder } from "../definition/access.js";
import type { StepContext } from "../definition/track-spec.js";
import type { TrackedType } from "../definition/tracked-type.js";
import type { Picture } from "../history/picture.js";
import { orZero, type Rounder, rounderFor } from "../wire/precision.js";
import type { FieldEncoding } from "../wire/stamp.js";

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

/** The object that `step` works on: on the server usually the schema entity, and on a client a copy. */
export interface Steppable {
  readonly layout: TrackedType;
  readonly id: string;
  readonly body: object;
  readonly deliveries: readonly FieldEncoding[];
}

/** Both sides step through here. Rounding to wire precision makes what the client decodes all there is to know. */
export function stepBody({ layout, id, body, deliveries }: Steppable, input: unknown, setting: StepSetting): void {
  const round = rounders.get(deliveries) ?? makeRounder(layout, deliveries);
  round(body);
  try {
    layout.spec.predict?.step(body, input, stepContext(setting, layout.name, id));
  } finally {
    round(body);
  }
}

const rounders = /* @__PURE__ */ new WeakMap<readonly FieldEncoding[], (body: object) => void>();

function makeRounder({ name, predicted }: TrackedType, deliveries: readonly FieldEncoding[]): (body: object) => void {
  let warned = false;
  const checked = deliveries.map((delivery, k): Rounder => {
    const round = delivery === "stamp" || delivery === "body" ? orZero : rounderFor(delivery);
    return (value) => {
      if (Number.isNaN(value) && !warned) {
        warned = true;
        console.warn(`colyseus-netcode: ${name}.${predicted[k].join(".")} became NaN, and was set to 0.`);
      }
      return round(value);
    };
  });
  const rounder = fieldRounder(predicted, checked);
  rounders.set(deliveries, rounder);
  return rounder;
}

/** Its functions work when destructured. */
function stepContext(setting: StepSetting, type: string, id: string): StepContext {
  let random: (() => number) | undefined;
  let peers: Map<string, unknown> | undefined;
  return {
    dt: setting.dt,
    id,
    random: () => (random ??= seededRandom(hashText(sourceOf(type, id), setting.seed)))(),
    effect: (name: string, data?: unknown) => setting.effect(type, id, name, data),
    seen: <Drawn>(other: string) => {
      const entities = setting.picture().entities[other];
      if (!entities) throw new Error(`seen("${other}"): the definition tracks no such type.`);
      if (other !== type) return entities as ReadonlyMap<string, Drawn>;
      // A copy, because the picture also serves this player's other entities.
      peers ??= new Map(entities);
      peers.delete(id);
      return peers as ReadonlyMap<string, Drawn>;
    },
  };
}
