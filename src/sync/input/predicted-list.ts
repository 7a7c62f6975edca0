import { getField } from "../../definition/access.js";
import { sourceOf } from "../../prediction/step.js";
import type { StampExtras } from "../../wire/stamp.js";
import type { Predicted } from "./entity-stepper.js";

/** What a client has been told of one entity. */
interface Told {
  readonly entity: Predicted;
  readonly exact: unknown[];
  held: string | undefined;
}

const isSame = (now: Predicted, { entity }: Told) =>
  now.layout === entity.layout &&
  now.id === entity.id &&
  now.deliveries === entity.deliveries &&
  now.isOther === entity.isOther;

/** Tells one connection what it predicts, and what of that the state does not hold. It sends only changes. */
export class PredictedList {
  private told: Told[] = [];
  private readonly isTold = (entity: Predicted, index: number) => isSame(entity, this.told[index]);

  /** Gives a stamp's extras with those changes. */
  addTo(given: StampExtras | undefined, entities: readonly Predicted[]): StampExtras | undefined {
    let extras = given;
    if (entities.length !== this.told.length || !entities.every(this.isTold))
      (extras ??= {}).owned = this.relist(entities);
    for (let index = 0; index < entities.length; index++) {
      const { layout, body, deliveries, words } = entities[index];
      const told = this.told[index];
      for (let field = 0; field < deliveries.length; field++) {
        if (deliveries[field] !== "stamp" && deliveries[field] !== "body") continue;
        const value = getField(body, layout.predicted[field]);
        if (Object.is(value, told.exact[field])) continue;
        told.exact[field] = value;
        ((extras ??= {}).exact ??= []).push([index, field, value]);
      }
      if (words?.join() === told.held) continue;
      told.held = words?.join();
      ((extras ??= {}).held ??= []).push([index, !!words, ...(words ?? [])]);
    }
    return extras;
  }

  private relist(entities: readonly Predicted[]): StampExtras["owned"] {
    const before = this.told;
    const places = new Map(before.map(({ entity }, index) => [sourceOf(entity.layout.name, entity.id), index]));
    this.told = [];
    return entities.map((entity) => {
      const { layout, id, deliveries, isOther } = entity;
      const place = places.get(sourceOf(layout.name, id)) ?? -1;
      const isKept = place >= 0 && isSame(entity, before[place]);
      this.told.push(isKept ? before[place] : { entity, exact: [], held: undefined });
      if (isKept) return place;
      return isOther ? [layout.index, id, [...deliveries], isOther] : [layout.index, id, [...deliveries]];
    });
  }
}
