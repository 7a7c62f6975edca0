import { type Fields, getField } from "./access.js";
import type { TrackedType } from "./tracked-type.js";

/** The session id or bot name that an entity belongs to: its `owner`, or else its id. */
export function ownerOf(layout: TrackedType, entity: object, id: string): string | undefined {
  const { owner } = layout.spec;
  if (owner === undefined) return id;
  if (typeof owner !== "string") return owner(entity, id);
  // A shot may ask about every entity, and splitting costs far more than reading.
  return (owner.includes(".") ? getField(entity, owner.split(".")) : (entity as Fields)[owner]) as string;
}
