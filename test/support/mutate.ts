const ODD_BYTES = [0, 1, 2, 3, 5, 7, 127, 128, 255];
const ODD_VALUES = [
  null,
  true,
  "",
  "__proto__",
  "constructor",
  -1,
  0,
  0.5,
  2 ** 31,
  2 ** 53,
  1e308,
  [],
  {},
  [[]],
  [null],
];

export const pickFrom = (list, random) => list[Math.floor(random() * list.length)];

/** A copy with a few bytes added, dropped or changed. */
export function mutateBytes(bytes, random) {
  const below = (count) => Math.floor(random() * count);
  const byte = () => (random() < 0.5 ? below(256) : pickFrom(ODD_BYTES, random));
  const mutant = [...bytes];
  for (let edits = 1 + below(3); edits > 0; edits--) {
    mutant.splice(below(mutant.length + 1), below(3), ...Array.from({ length: below(3) }, byte));
  }
  return Uint8Array.from(mutant);
}

/** A copy with one value replaced or dropped. It still parses, which changed bytes seldom do. */
export function mutateJson(value, random) {
  const keys = value instanceof Object ? Object.keys(value) : [];
  if (keys.length === 0 || random() < 0.15) return pickFrom(ODD_VALUES, random);
  const key = pickFrom(keys, random);
  const changed = random() < 0.1 ? undefined : mutateJson(value[key], random);
  return Object.assign(Array.isArray(value) ? [...value] : { ...value }, { [key]: changed });
}
