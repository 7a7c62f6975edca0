import { checker, checkNames } from "../../base/check.js";

/** Which of the shared entities each client predicts. It draws the rest in the past, as it does other types. */
export interface NearbyOptions {
  /** Only those within this distance of one of its own entities. No limit by default. */
  readonly radius?: number;
  /** Only the nearest this many, beside its own. 32 by default. */
  readonly maxEntities?: number;
}

export interface Candidate {
  readonly position: ArrayLike<number>;
}

const USUAL_ENTITIES = 32;
const MAX_ENTITIES = 1024;
/** One that is being predicted counts as this much nearer, so that it does not come and go at the edge. */
const STICKINESS = 1.2;

export function checkNearby(options: NearbyOptions): NearbyOptions {
  checkNames("withNetcode's sharedPrediction", options, { radius: 0, maxEntities: 0 });
  const { radius = Infinity, maxEntities = USUAL_ENTITIES } = options;
  const check = checker("withNetcode");
  check(typeof options === "object", "sharedPrediction takes { radius, maxEntities }");
  check(radius > 0, "sharedPrediction.radius must be above 0");
  check(
    Number.isInteger(maxEntities) && maxEntities >= 0 && maxEntities <= MAX_ENTITIES,
    `sharedPrediction.maxEntities must be a whole number from 0 to ${MAX_ENTITIES}`,
  );
  return options;
}

/** Those nearest to any of the centres. They keep their order, so that the same choice gives the same list. */
export function chooseNearest<Item extends Candidate>(
  items: readonly Item[],
  centres: readonly ArrayLike<number>[],
  { radius = Infinity, maxEntities = USUAL_ENTITIES }: NearbyOptions,
  wasChosen: (item: Item) => boolean,
): Item[] {
  if (centres.length === 0 || maxEntities === 0) return [];
  const distances = new Float64Array(items.length);
  items.forEach((item, index) => {
    const { position } = item;
    let least = Infinity;
    for (const centre of centres) {
      let squares = 0;
      for (let k = 0; k < position.length; k++) squares += (position[k] - (centre[k] ?? 0)) ** 2;
      if (squares < least) least = squares;
    }
    distances[index] = Math.sqrt(least) / (wasChosen(item) ? STICKINESS : 1);
  });
  const within = distances.filter((distance) => distance <= radius);
  if (within.length <= maxEntities) return items.filter((_, index) => distances[index] <= radius);
  const limit = within.sort()[maxEntities - 1];
  let ties = maxEntities - within.indexOf(limit);
  return items.filter((_, index) => distances[index] < limit || (distances[index] === limit && ties-- > 0));
}
