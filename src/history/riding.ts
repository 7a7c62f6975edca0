import { mix } from "../base/hash.js";
import { type Fields, getField, setField } from "../definition/access.js";
import type { ParentSpec } from "../definition/parent.js";
import type { TrackedType } from "../definition/tracked-type.js";
import { BOARDING_MS, closeGaps, localRow } from "./boarding.js";
import type { Frame, Life } from "./history.js";
import { type Named, type Picture, type Riding, viewAt } from "./picture.js";
import { type Place, placeIn, poseLength, toLocal, toWorld, WORLD } from "./place.js";
import { notesOn, type Parent, ParentChanges, parentIn } from "./ride-notes.js";
import { difference } from "./sampling.js";

/** A chain of parents may be this long. A longer one is taken for a circle. */
export const MAX_PARENTS = 8;
/** A change of this share of a number is what is left of taking it to the world and back. */
const ROUNDING = 1e-11;

/**
 * For `parent` in `track`. While `field` holds the id of an entity of one of these types, the rider's position and
 * rotation in the state are relative to that entity. Pictures and `step` have them in the world.
 */
export function ridesOn<Field extends string>(types: string | readonly string[], field: Field): ParentSpec<Field> {
  return { types: [types].flat(), field, link: (layout, layouts, up) => new RidingType(layout, layouts, up) };
}

/** Undefined unless the type rides. */
export const ridingTypeOf = (layout: TrackedType) => layout.riding as RidingType | undefined;

/** Sorts entities so that each comes after any that it rides on, and can be placed once those have been moved. */
export function parentsFirst<Entity extends Named>(
  entities: readonly Entity[],
  parentOf: (entity: Entity) => unknown,
): Entity[] {
  const depthOf = (entity: Entity, limit = entities.length): number => {
    const id = parentOf(entity);
    if (!id || limit === 0) return 0;
    const parent = entities.find((other) => other.id === id && other.layout.isParent && other !== entity);
    return 1 + (parent ? depthOf(parent, limit - 1) : entity.layout.isParent ? 0 : entities.length);
  };
  return entities.some(parentOf) ? [...entities].sort((a, b) => depthOf(a) - depthOf(b)) : [...entities];
}

/** Places the entities of one type that has a `parent`. */
export class RidingType implements Riding {
  readonly parents: TrackedType[];
  readonly up: number;
  readonly parentsFirst = parentsFirst;
  /** The numbers that are relative to the parent. */
  private readonly length: number;
  private readonly changes: ParentChanges;

  constructor(
    private readonly layout: TrackedType,
    layouts: readonly TrackedType[],
    up: string,
  ) {
    const { parent, predict, updateMs } = layout.spec;
    this.parents = (parent as ParentSpec).types.map((type) => {
      const found = layouts.find(({ name }) => name === type);
      layout.check(!!found, `it rides on "${type}", which the definition does not track`);
      layout.check(found?.dimensions === layout.dimensions, `its position needs as many fields as that of "${type}"`);
      return Object.assign(found as TrackedType, { isParent: true });
    });
    this.up = layout.dimensions === 2 ? 2 : "xyz".indexOf(up);
    this.length = poseLength(layout);
    this.changes = new ParentChanges(layout);
    layout.check(layout.parent >= 0, `the parent field "${parent?.field}" can only be "hold"`);
    layout.check(!updateMs, "a type with a parent cannot have updateMs");
    for (const keys of predict ? [...layout.numbers.slice(0, this.length), layout.held[layout.parent]] : []) {
      const name = keys.join(".");
      layout.check(!!predict?.fields.includes(name), `riding changes "${name}", so list it in predict.fields`);
    }
  }

  has(picture: Picture, life: Life): boolean {
    const id = parentIn(life, picture.from as Frame);
    return !id || this.parentFor(picture, id).canCarry;
  }

  /** The space that a parent's riders are in. Undefined if the picture lacks it. */
  placeOf(picture: Picture, id: unknown): Place | undefined {
    if (!id) return WORLD;
    for (const layout of picture.moved ? this.parents : []) {
      const moved = picture.moved?.get(`${layout.index} ${id}`);
      if (moved) return placeIn(layout, Object.assign(moved, { isRidden: true }).row, this.up);
    }
    const { life } = this.parentFor(picture, `${id}`);
    if (!life) return undefined;
    const { places } = notesOn(picture);
    let place = places.get(life);
    if (!place) {
      const row = new Float64Array(life.table.layout.stride);
      picture.sample(life, row);
      places.set(life, (place = placeIn(life.table.layout, row, this.up)));
    }
    return place;
  }

  put(picture: Picture, id: unknown, row: Float64Array): boolean {
    // The room may have put a player on something that their picture has yet to reach.
    const place = this.placeOf(picture, id) ?? this.placeOf(picture.at(viewAt(picture.history, Infinity)), id);
    if (place) toWorld(place, this.layout, row);
    return place !== undefined;
  }

  carry(picture: Picture, life: Life, row: Float64Array): boolean {
    const { history, view } = picture;
    const { layout, length } = this;
    const id = parentIn(life, picture.from as Frame);
    const isSettled = this.isSettled(picture, life);
    const other = view.overMs > 0 && life.born < view.frame ? history.frame(view.frame - 1) : picture.nextOf(life);
    // Numbers in two spaces cannot be blended.
    if (!isSettled && other && parentIn(life, other) !== id) {
      row.set(localRow(picture.at({ ...view, fraction: 0, overMs: 0 }), life).subarray(0, length));
    }
    if (id) toWorld(this.placeOf(picture, id) ?? WORLD, layout, row);
    return !isSettled && closeGaps(this, picture, life, row);
  }

  draw(picture: Picture, life: Life, target: Fields, scratch: Float64Array): Fields {
    const { layout } = this;
    const at = life.slot * layout.held.length;
    const held = (picture.from as Frame).held[layout.index].slice(at, at + layout.held.length);
    if (layout.spec.simulate) layout.readDrawn(picture.drawLocal(life, target, scratch), scratch, 0, held, 0);
    else picture.sampleLocal(life, scratch);
    this.carry(picture, life, scratch);
    layout.write(target, scratch, 0, held, 0);
    return target;
  }

  digest(picture: Picture): number {
    const { index, stride } = this.layout;
    const { history, view } = picture;
    const row = new Float64Array(stride);
    const first = (history.frameAt(picture.timeMs - BOARDING_MS) as Frame).number;
    let sum = 0;
    for (const life of history.tables[index].lives) {
      if (!life || this.isSettled(picture, life) || !picture.has(life)) continue;
      let number = Math.max(first, life.born);
      const last = Math.min(view.frame + 1, life.last);
      const id = parentIn(life, history.frame(number) as Frame);
      while (number <= last && parentIn(life, history.frame(number) as Frame) === id) number++;
      if (number > last) continue;
      picture.sampleLocal(life, row);
      if (this.carry(picture, life, row))
        sum += new Int32Array(row.buffer).reduce((hash, word) => mix(hash, word), index);
    }
    return sum | 0;
  }

  step(body: object, isScaled: boolean, look: () => Picture, run: () => void): void {
    const { layout } = this;
    const keys = layout.held[layout.parent];
    const id = getField(body, keys);
    const from = id ? this.placeOf(look(), id) : WORLD;
    // Its numbers mean nothing until the player's picture has the parent.
    if (!from) return;
    const local = this.read(body, isScaled);
    if (id) {
      const world = local.slice();
      toWorld(from, layout, world);
      this.write(body, isScaled, world);
    }
    try {
      run();
    } finally {
      const next = getField(body, keys);
      const to = next === id ? from : next ? this.placeOf(look(), next) : WORLD;
      if (!to) setField(body, keys, "");
      else if (next) {
        const row = this.read(body, isScaled);
        const rounding = ROUNDING * row.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
        toLocal(to, layout, row);
        for (let k = 0; next === id && k < row.length; k++) {
          if (Math.abs(difference(local[k], row[k], layout.periods[k])) <= rounding) row[k] = local[k];
        }
        this.write(body, isScaled, row);
      }
    }
  }

  /** An object's position and rotation. A schema entity `isScaled`, and a game's own body is not. */
  read(body: object, isScaled: boolean): Float64Array {
    const { numbers, scales } = this.layout;
    const row = new Float64Array(this.length);
    return row.map((_, k) => (getField(body, numbers[k]) as number) * (isScaled ? scales[k] : 1) || 0);
  }

  write(body: object, isScaled: boolean, row: Float64Array): void {
    const { numbers, scales } = this.layout;
    for (let k = 0; k < this.length; k++) setField(body, numbers[k], row[k] / (isScaled ? scales[k] : 1));
  }

  private notesIn(picture: Picture) {
    const { types } = notesOn(picture);
    const { index } = this.layout;
    if (types[index]) return types[index];
    const { history, view, timeMs } = picture;
    const first = Math.min(view.frame, (history.frameAt(timeMs - BOARDING_MS)?.number ?? 0) + 1);
    return (types[index] = { parents: new Map(), changes: this.changes.between(history, first, view.frame + 1) });
  }

  /** True only if it is not getting on or off, which spares most riders a walk through the frames. */
  private isSettled(picture: Picture, { slot }: Life): boolean {
    const { changes } = this.notesIn(picture);
    for (let i = 0; i < changes.length; i++) if (changes[i].has(slot)) return false;
    return true;
  }

  private parentFor(picture: Picture, id: string): Parent {
    const { parents } = this.notesIn(picture);
    let parent = parents.get(id);
    if (!parent) {
      const life = this.find(picture, id);
      const above = life ? parentsAbove(picture, life) : Infinity;
      parents.set(id, (parent = { life: above <= MAX_PARENTS ? life : undefined, canCarry: above < MAX_PARENTS }));
    }
    return parent;
  }

  find(picture: Picture, id: string): Life | undefined {
    for (const { index } of this.parents) {
      const life = picture.history.tables[index].lifeAt(id, picture.view.frame);
      if (life && picture.holds(life)) return life;
    }
    return undefined;
  }
}

/** The length of a life's chain of parents. Infinity if the picture lacks one, or they are too many. */
function parentsAbove(picture: Picture, life: Life): number {
  let above: Life | undefined = life;
  for (let count = 0; above && count <= MAX_PARENTS; count++) {
    const id = parentIn(above, picture.from as Frame);
    if (!id) return count;
    above = ridingTypeOf(above.table.layout)?.find(picture, id);
  }
  return Infinity;
}
