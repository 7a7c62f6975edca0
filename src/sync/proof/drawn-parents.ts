import type { Life } from "../../history/history.js";
import { type Picture, viewAt } from "../../history/picture.js";
import { poseLength } from "../../history/place.js";
import { parentIn } from "../../history/ride-notes.js";
import { ridingTypeOf } from "../../history/riding.js";
import { differenceOfRows } from "../../history/sampling.js";
import type { RewindSource } from "../../weapons/rewind.js";
import type { DrawnParent } from "../../wire/packet.js";

/** Two rows that are farther apart than this are said to have no difference. */
const MAX_NUMBER = 1e14;

/**
 * A driver draws their vehicle where they predict it, and its riders with it. This moves it there in their picture.
 * Returns false if they did not say where that was, or named a place that it has not been near. It is then moved to
 * where the room has it.
 */
export function moveParents(
  source: RewindSource,
  picture: Picture,
  viewer: string,
  claims: DrawnParent[] = [],
): boolean {
  if (!source.game.layouts.some(({ isParent, spec }) => isParent && spec.predict)) return true;
  let isExact = true;
  const moves: [Life, Float64Array][] = [];
  for (const life of riddenIn(picture)) {
    const { layout } = life.table;
    const claim = claims.find(([type, id]) => type === layout.index && id === life.id);
    if (!claim && source.ownerOf(life) !== viewer) continue;
    const path = pathOf(picture, life);
    const row = claim && Float64Array.from(claim.slice(2, 2 + poseLength(layout)) as number[]);
    const isBelieved = row?.length === poseLength(layout) && isNear(life, row, path);
    moves.push([life, isBelieved ? row : path[path.length - 1]]);
    isExact &&= isBelieved;
  }
  for (const [{ table, id }, row] of moves) picture.move(table.layout, id, row);
  return isExact;
}

/** The parents that someone is on, in the picture or by now. */
function riddenIn(picture: Picture): Set<Life> {
  const { history, from } = picture;
  const ridden = new Set<Life>();
  for (const { layout, current } of from ? history.tables : []) {
    const parents = ridingTypeOf(layout)?.parents.filter(({ spec }) => spec.predict) ?? [];
    for (const rider of parents.length > 0 ? current : []) {
      for (const frame of [from, history.newest]) {
        const id = frame && frame.number >= rider.born && parentIn(rider, frame);
        for (const { index } of id ? parents : []) {
          const life = history.tables[index].lifeAt(id as string, picture.view.frame);
          if (life && picture.has(life)) ridden.add(life);
        }
      }
    }
  }
  return ridden;
}

/** Where an entity was in the picture and in each frame since, and then where it is now. */
function pathOf(picture: Picture, { table, id }: Life): Float64Array[] {
  const { history, view } = picture;
  const { layout } = table;
  const path: Float64Array[] = [];
  let last: Life | undefined;
  for (const { number, timeMs } of history.frames) {
    const life = number >= view.frame ? table.lifeAt(id, number) : undefined;
    const then = life && picture.at({ ...viewAt(history, timeMs), frame: number });
    if (!then?.has(life as Life)) continue;
    last = life as Life;
    path.push(new Float64Array(layout.stride));
    then.sample(last, path[path.length - 1]);
  }
  const now = new Float64Array(layout.stride);
  const held: unknown[] = [];
  if (last?.read(last.entity, now, 0, held, 0)) {
    ridingTypeOf(layout)?.put(picture, held[layout.parent], now);
    path.push(now);
  }
  return path;
}

/** Whether each number lies within the path's span, or beyond it by no more than the path's longest move. */
function isNear({ table: { layout } }: Life, row: Float64Array, path: Float64Array[]): boolean {
  const gaps = path.map((other) => differenceOfRows(layout, row, other));
  return row.every((value, k) => {
    const offsets = gaps.map((gap) => gap[k]);
    const longest = Math.max(0, ...offsets.slice(1).map((offset, i) => Math.abs(offset - offsets[i])));
    // What is left of a correction that has all but faded.
    const slack = longest + 1e-3;
    return Math.abs(value) < MAX_NUMBER && Math.min(...offsets) <= slack && Math.max(...offsets) >= -slack;
  });
}
