const ODD_BYTES = [0, 1, 2, 3, 5, 7, 127, 128, 255];
const ODD_VALUES = [
  null,
  true,
  "",
  "__proto__",
  "constructor",
  "a.b",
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

/** A copy with a few bytes added, dropped or changed, or with its end cut off. The first `kept` stay. */
export function mutateBytes(bytes, random, kept = 0) {
  const below = (count) => Math.floor(random() * count);
  let { length } = bytes;
  const mutant = Buffer.allocUnsafe(length + 6);
  mutant.set(bytes);
  for (let edits = 1 + below(3); edits > 0; edits--) {
    const at = kept + below(length - kept + 1);
    const dropped = Math.min(length - at, random() < 0.03 ? length : below(3));
    const added = below(3);
    mutant.copyWithin(at + added, at + dropped, length);
    for (let i = 0; i < added; i++) mutant[at + i] = random() < 0.5 ? below(256) : pickFrom(ODD_BYTES, random);
    length += added - dropped;
  }
  return new Uint8Array(mutant.buffer, mutant.byteOffset, length);
}

/** A copy with one value replaced or dropped. It still parses, which changed bytes seldom do. */
export function mutateJson(value, random) {
  const keys = value instanceof Object ? Object.keys(value) : [];
  if (keys.length === 0 || random() < 0.15) return pickFrom(ODD_VALUES, random);
  const key = pickFrom(keys, random);
  const changed = random() < 0.1 ? undefined : mutateJson(value[key], random);
  return Object.assign(Array.isArray(value) ? [...value] : { ...value }, { [key]: changed });
}
