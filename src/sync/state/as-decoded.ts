import { changesOf, describeField, fieldNames, type SchemaClass } from "../../colyseus/schema.js";
import { describeItems, fieldKey, fieldStore, itemStore, type Store } from "../../colyseus/storage.js";
import { type Fields, getField, type Keys } from "../../definition/access.js";
import type { TrackedType } from "../../definition/tracked-type.js";
import type { Steppable } from "../../prediction/pose.js";
import type { Rounder } from "../../wire/precision.js";
import { isNumeric, numberRounder } from "./schema-state.js";
import { streamRounders } from "./streamed-entities.js";

/** Bounds the work where an entity refers to other parts of the state. */
const MAX_DEPTH = 4;
const NONE: readonly Keys[] = [];

/** The fields of one class that are not predicted. */
interface Plan {
  readonly numbers: { key: string | number; round: Rounder }[];
  readonly children: { key: string | number; predicted: readonly Keys[] }[];
}

/** By the predicted fields, and then by class. */
const plans = new WeakMap<readonly Keys[], WeakMap<SchemaClass, Plan>>();

function planFor(schema: object, predicted: readonly Keys[]): Plan {
  const Class = schema.constructor;
  const known = plans.get(predicted)?.get(Class);
  if (known) return known;
  const plan: Plan = { numbers: [], children: [] };
  fieldNames(Class).forEach((name, index) => {
    const field = describeField(Class, [name]);
    const key = fieldKey(schema, name, index);
    const below = predicted.filter(([first]) => first === name).map((keys) => keys.slice(1));
    if (!field || below[0]?.length === 0) return;
    if (isNumeric(field)) plan.numbers.push({ key, round: numberRounder(field) });
    else if (!field.type) plan.children.push({ key, predicted: below.length > 0 ? below : NONE });
  });
  plans.set(predicted, (plans.get(predicted) ?? new WeakMap()).set(Class, plan));
  return plan;
}

type Swap = [store: Store, key: unknown, exact: number, decoded: number];

function put(store: Store, key: unknown, value: number): void {
  if (store instanceof Map) store.set(key, value);
  else store[key as string] = value;
}

/** Those in force, of all the calls that are running. */
const swaps: Swap[] = [];

function swap(store: Store, key: unknown, exact: unknown, round: Rounder): void {
  if (typeof exact !== "number" || Number.isNaN(exact)) return;
  const decoded = round(exact);
  if (decoded === exact) return;
  put(store, key, decoded);
  swaps.push([store, key, exact, decoded]);
}

function swapItems(collection: object, items: Map<unknown, unknown> | unknown[], depth: number): void {
  const field = describeItems(collection);
  const round = field && isNumeric(field) ? numberRounder(field) : undefined;
  if (field && !round) return;
  items.forEach((item: unknown, key: unknown) => {
    if (round) swap(items as Store, key, item, round);
    else swapAll(item, NONE, depth + 1);
  });
}

function swapAll(value: unknown, predicted: readonly Keys[], depth: number): void {
  if (typeof value !== "object" || !value || depth > MAX_DEPTH || !changesOf(value)) return;
  const items = itemStore(value);
  if (items) {
    swapItems(value, items, depth);
    return;
  }
  const { numbers, children } = planFor(value, predicted);
  const store = fieldStore(value) as Record<string | number, unknown>;
  for (const { key, round } of numbers) swap(store, key, store[key], round);
  for (const child of children) swapAll(store[child.key], child.predicted, depth + 1);
}

const streamedFields = new WeakMap<TrackedType, { keys: Keys; round: Rounder }[]>();

function swapStreamed(layout: TrackedType, entity: object): void {
  let fields = streamedFields.get(layout);
  if (!fields) {
    const all = streamRounders(layout).map((round, k) => ({ keys: layout.numbers[k], round }));
    fields = all.filter(({ keys }) => !layout.predicted.some((other) => `${other}` === `${keys}`));
    streamedFields.set(layout, fields);
  }
  for (const { keys, round } of fields) {
    const parent = getField(entity, keys.slice(0, -1)) as Fields;
    swap(parent, keys.at(-1), getField(entity, keys), round);
  }
}

/** Take this before `readAsDecoded`, and give it to `restoreExact` in a `finally`. */
export const markExact = (): number => swaps.length;

/**
 * The numbers of an entity that are not predicted now read as its owner decoded them, so that a step gives the same
 * result on both sides.
 */
export function readAsDecoded({ layout, body }: Steppable): void {
  swapAll(body, layout.predicted, 0);
  if (layout.stream) swapStreamed(layout, body);
}

/** The game has its own values back, unless it has changed them. */
export function restoreExact(mark: number): void {
  while (swaps.length > mark) {
    const [store, key, exact, decoded] = swaps.pop() as Swap;
    if ((store instanceof Map ? store.get(key) : store[key as string]) === decoded) put(store, key, exact);
  }
}
