import { changesOf, referenceId } from "../../colyseus/schema.js";
import { getField, type Keys, type RowReader, rowReader } from "../../definition/access.js";
import { toSteps } from "../../definition/quantisation.js";
import { type TrackedType, toHeld } from "../../definition/tracked-type.js";
import type { Rounder } from "../../wire/precision.js";
import { warnIfSentTwice } from "./sent-twice.js";

const isStructure = (value: unknown) => typeof value === "function" || (typeof value === "object" && value !== null);

/** For each number of a streamed type, the function that gives what a client decodes for it. */
export const streamRounders = ({ stepsPerUnit }: TrackedType): Rounder[] =>
  stepsPerUnit.map((steps) => (value) => toSteps(Number(value) * steps) / steps || 0);

/** Reads any object. A class says nothing of how a plain one is built, so there is no reader for each. */
export function streamReader(layout: TrackedType): RowReader {
  const held = layout.held.map((): Rounder => (value) => toHeld(isStructure(value) ? (undefined as never) : value));
  return Object.assign(rowReader(layout, [...streamRounders(layout), ...held], layout.scales), {
    forClassOf: undefined,
  });
}

/**
 * Looks at a type's first entity, and gives a room's reader. A field may be a getter, so an entity that throws is left
 * out of that frame, and the first such error is reported.
 */
export function guardReader(
  layout: TrackedType,
  first: object,
  read: RowReader,
  report: (error: unknown) => void,
): RowReader {
  let hasFailed = false;
  const fail = (error: unknown) => {
    if (!hasFailed) report(error);
    hasFailed = true;
    return false;
  };
  try {
    checkStreamed(layout, first);
  } catch (error) {
    fail(error);
  }
  return (entity, row, at, held, heldAt) => {
    try {
      return read(entity, row, at, held, heldAt);
    } catch (error) {
      return fail(error);
    }
  };
}

/** Names the members of arrays and sets. One that is in the state has the id by which clients find its Schema fields. */
export function memberIds(): (entity: object) => string {
  const ids = new WeakMap<object, string>();
  let count = 0;
  return (entity) => {
    if (typeof entity !== "object") return "";
    if (changesOf(entity)?.parent) return referenceId(entity);
    let id = ids.get(entity);
    if (id === undefined) ids.set(entity, (id = `e${(count++).toString(36)}`));
    return id;
  };
}

/** Throws if a streamed type's first entity does not fit its definition, and warns of fields that Schema sends too. */
function checkStreamed(layout: TrackedType, entity: object): void {
  const quote = (keys: Keys) => `"${keys.join(".")}"`;
  const mend = "The first argument must give a Map, array or set of objects, or one object";
  layout.check(typeof entity === "object", `an entity is a ${typeof entity}. ${mend}`);
  for (const keys of layout.numbers.slice(0, layout.dimensions)) {
    const parent = getField(entity, keys.slice(0, -1));
    // A class may leave a field out until it is first set.
    const mayComeLater = !isStructure(parent) || (parent as object).constructor !== Object;
    layout.check(
      mayComeLater || keys[keys.length - 1] in (parent as object),
      `an entity has no field ${quote(keys)}, only ${Object.keys(entity).slice(0, 8).join(", ")}. ${mend}`,
    );
  }
  const fields = [...layout.numbers, ...layout.held];
  for (const keys of fields) {
    layout.check(!isStructure(getField(entity, keys)), `${quote(keys)} is not a number, string or boolean`);
  }
  const lacks = (keys: Keys) => keys.length === 1 && entity.constructor === Object && !(keys[0] in entity);
  const missing = layout.numbers.filter(lacks).map(quote).join(", ");
  if (missing)
    console.warn(`colyseus-netcode: track("${layout.name}"): its first entity has no ${missing}, which is drawn as 0.`);
  warnIfSentTwice(layout, entity);
}
