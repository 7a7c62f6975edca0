import type { TrackedType } from "../definition/tracked-type.js";
import type { Frame, Life } from "./history.js";
import type { Picture } from "./picture.js";
import { type Place, poseLength, toLocal, toWorld } from "./place.js";
import { type Boarding, notesOn, parentIn } from "./ride-notes.js";
import { differenceOfRows, normaliseQuaternion } from "./sampling.js";

/**
 * A player gets on where their own screen has the parent, and other screens have it elsewhere. This is the time over
 * which they close that gap.
 */
export const BOARDING_MS = 250;
/** A rider's gap depends on its parents' gaps, and two that have swapped roles would depend on each other for ever. */
const MAX_NESTING = 2;
let nesting = 0;

/** Where the parents of a type's riders are. */
interface Places {
  placeOf(picture: Picture, id: unknown): Place | undefined;
}

/** A life's numbers, relative to its parent. */
export function localRow(picture: Picture, life: Life): Float64Array {
  const row = new Float64Array(life.table.layout.stride);
  picture.sampleLocal(life, row);
  return row;
}

/** Adds to a row in the world what is left of each recent change of parent. False if there was none. */
export function closeGaps(places: Places, picture: Picture, life: Life, row: Float64Array): boolean {
  const { history, view, timeMs } = picture;
  const { rotation, dimensions } = life.table.layout;
  let isBoarding = false;
  for (let number = view.frame + (picture.nextOf(life) ? 1 : 0); number > life.born; number--) {
    const before = history.frame(number - 1);
    if (!before || (number <= view.frame && before.timeMs <= timeMs - BOARDING_MS)) break;
    if (parentIn(life, before) === parentIn(life, history.frame(number) as Frame)) continue;
    nesting++;
    try {
      if (nesting <= MAX_NESTING) closeGap(places, picture, life, before, row);
    } finally {
      nesting--;
    }
    isBoarding = true;
  }
  if (isBoarding && rotation === "quaternion") normaliseQuaternion(row, dimensions);
  return isBoarding;
}

/** For the change of parent that came after the frame `before`. */
function closeGap(places: Places, picture: Picture, life: Life, before: Frame, row: Float64Array): void {
  const { layout } = life.table;
  const frame = picture.history.frame(before.number + 1) as Frame;
  const spanMs = frame.timeMs - before.timeMs;
  const { earlier, old, after, fresh } = picturesAround(picture, before, spanMs);
  if (!old.has(life) || !fresh.has(life)) return;
  const stayed = localRow(old, life);
  const pace = paceOf(life, earlier, before, stayed) * spanMs;
  // Both are taken at the later frame's time: where the rider is, and where it would be had it stood still.
  const arrived = localRow(fresh, life);
  putAsDrawn(places, layout, picture, after, parentIn(life, before), stayed);
  putAsDrawn(places, layout, picture, fresh, parentIn(life, frame), arrived);
  const gap = differenceOfRows(layout, stayed, arrived);

  // What its own speed explains is covered within the frame, as any move is. The rest is the parent's doing.
  const own = Math.min(1, pace / lengthOf(gap, layout) || 0);
  const sinceMs = picture.timeMs - before.timeMs;
  const closed = own * Math.min(1, sinceMs / spanMs || 0) + (1 - own) * (sinceMs / Math.max(BOARDING_MS, spanMs));
  const isOver = frame.number <= picture.view.frame;
  const { dimensions: q, rotation } = layout;
  const agreement =
    rotation === "quaternion" ? [0, 1, 2, 3].reduce((sum, i) => sum + row[q + i] * stayed[q + i], 0) : 1;
  for (let k = 0, length = poseLength(layout); k < length; k++) {
    row[k] += (k >= q && agreement < 0 ? -gap[k] : gap[k]) * (isOver ? closed - 1 : closed);
  }
}

/** How far a rider went by itself in each millisecond from the `earlier` picture until it was at `row`. */
function paceOf(life: Life, earlier: Picture, frame: Frame, row: Float64Array): number {
  const { layout } = life.table;
  if (!earlier.holds(life) || parentIn(life, earlier.from as Frame) !== parentIn(life, frame)) return 0;
  return lengthOf(differenceOfRows(layout, localRow(earlier, life), row), layout) / (frame.timeMs - earlier.timeMs);
}

/** Takes a row to the world of an earlier picture, and then as far off as `picture` has that parent moved. */
function putAsDrawn(
  places: Places,
  layout: TrackedType,
  picture: Picture,
  earlier: Picture,
  id: string,
  row: Float64Array,
): void {
  toWorld(places.placeOf(earlier, id) as Place, layout, row);
  const drawn = picture.moved && places.placeOf(picture, id);
  const recorded = drawn && places.placeOf(picture.at(picture.view), id);
  if (!drawn || !recorded || `${Object.values(drawn)}` === `${Object.values(recorded)}`) return;
  toLocal(recorded, layout, row);
  toWorld(drawn, layout, row);
}

/** All who changed parent after one frame share these, and so where their parents were. */
function picturesAround(picture: Picture, { number }: Frame, spanMs: number): Boarding {
  const { boardings } = notesOn(picture);
  // Where a parent is depends on how deep in others' gaps it was asked for.
  const key = number * MAX_NESTING + nesting;
  const known = boardings.get(key);
  if (known) return known;
  const at = (frame: number, fraction: number, aheadMs: number) =>
    picture.at({ frame, fraction, overMs: 0, aheadMs: aheadMs + picture.leadMs });
  const pictures = {
    earlier: at(number - 1, 0, spanMs),
    old: at(number, 0, spanMs),
    after: at(number, 1, spanMs),
    fresh: at(number + 1, 0, 0),
  };
  boardings.set(key, pictures);
  return pictures;
}

function lengthOf(move: Float64Array, { dimensions }: TrackedType): number {
  return Math.sqrt(move[0] * move[0] + move[1] * move[1] + (dimensions === 3 ? move[2] * move[2] : 0));
}
