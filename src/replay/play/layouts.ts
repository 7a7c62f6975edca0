// Fits the types of a file to a definition that may be of another version of the game.

import { plainRowWriter, type RowWriter } from "../../definition/access.js";
import type { NetcodeDefinition } from "../../definition/definition.js";
import { linkParents, type TrackedType } from "../../definition/tracked-type.js";
import { printable, ReplayError } from "../format/error.js";
import { asStored, describeType, layoutOf, type StateHeader, type StoredType } from "../format/header.js";

const shapeOf = (type: StoredType) =>
  JSON.stringify([
    [type.dimensions, type.rotation, type.extrapolateMs, type.held, type.parent],
    type.numbers.map(({ name, kind, scale }) => [name, kind, scale]),
  ]);

const fieldsOf = ({ numbers, held }: StoredType) => [...numbers.map(({ name }) => name), ...held];

/** The file's types, and the definition's types and fields that it lacks, as "drones" and "players.armour". */
export function fitLayouts(
  { types, up }: StateHeader,
  game: NetcodeDefinition | undefined,
): { layouts: TrackedType[]; missing: string[] } {
  if (game && !game.layouts) {
    throw new TypeError("openReplay: the second argument must come from defineNetcode or defineSimulation.");
  }
  const current = new Map(game?.layouts.map((layout) => [layout.name, layout]));
  const missing = [...current.keys()].filter((name) => !types.some((type) => type.name === name));
  if (types.length > 0 && current.size > 0 && missing.length === current.size) {
    throw new ReplayError(
      "other-game",
      `The replay is of another game, which tracks "${printable(types[0].name)}" and none of this definition's types.`,
    );
  }
  const layouts = types.map((type, index) => {
    const layout = current.get(type.name);
    if (!layout) return layoutOf(type, index);
    const today = describeType(layout);
    if (shapeOf(today) === shapeOf(type)) return Object.assign(asStored(layout, type), { index, isParent: false });
    const stored = fieldsOf(type);
    const added = fieldsOf(today).filter((field) => !stored.includes(field));
    missing.push(...added.map((field) => `${type.name}.${field}`));
    return withBlanks(layoutOf(type, index), layout, added, stored);
  });
  linkParents(layouts, up);
  return { layouts, missing };
}

/** Today's drawing code finds 0 in each number that was not yet tracked, and no turn in such a quaternion. */
function withBlanks(layout: TrackedType, today: TrackedType, added: string[], stored: string[]): TrackedType {
  const isFree = (keys: readonly string[]) => {
    const field = keys.join(".");
    const clashes = (other: string) => other.startsWith(`${field}.`) || field.startsWith(`${other}.`);
    return added.includes(field) && !stored.some(clashes);
  };
  const numbers = today.numbers.filter(isFree);
  const w = today.rotation === "quaternion" ? today.numbers[today.dimensions + 3] : undefined;
  const blanks = Float64Array.from(numbers, (keys) => (keys === w ? 1 : 0));
  const writeBlanks = plainRowWriter({ numbers, held: today.held.filter(isFree), loops: numbers.map(() => 0) });
  const writeStored = layout.write;
  const write: RowWriter = (entity, ...rows) => {
    writeBlanks(entity, blanks, 0, [], 0);
    writeStored(entity, ...rows);
  };
  return Object.assign(layout, { write });
}
