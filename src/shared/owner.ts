import { getField } from "./access.js";
import type { Layout } from "./layout.js";

/** The session id or bot name that an entity belongs to: its `owner`, or else its id. */
export function ownerOf(layout: Layout, entity: object, id: string): string | undefined {
  const { owner } = layout.spec;
  if (owner === undefined) return id;
  return typeof owner === "string" ? (getField(entity, owner.split(".")) as string) : owner(entity, id);
}
