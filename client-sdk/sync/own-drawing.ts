import type { Drawing } from "../../src/history/drawing.js";
import type { Frame, Life } from "../../src/history/history.js";
import { type Picture, type Riding, ridingOf } from "../../src/history/picture.js";
import { ErrorFade } from "../../src/prediction/error-fade.js";
import { HANDED_BACK_MS, HANDOVER_MS } from "../../src/prediction/handover.js";
import { parentIn } from "../../src/prediction/pose.js";
import type { PredictedEntity } from "./predicted-entity.js";

/** An entity that is predicted, or was a moment ago. */
class Shown {
  /** False once the picture draws it. */
  isPredicted = true;
  /** Its values as last drawn, and its numbers as the picture had them then. */
  readonly drawn: Float64Array;
  remote: Float64Array | undefined;
  held: unknown[] = [];
  private readonly fade: ErrorFade;
  private leftMs = 0;

  constructor(
    public life: Life,
    public source: PredictedEntity,
  ) {
    const { layout } = life.table;
    this.drawn = new Float64Array(layout.stride);
    this.fade = new ErrorFade(layout);
  }

  glide(was: Float64Array, is: Float64Array): void {
    this.fade.clear();
    this.fade.absorb(was, is);
    this.leftMs = HANDOVER_MS;
  }

  snap(): void {
    this.fade.clear();
    this.leftMs = 0;
  }

  /** Sets `drawn` to a row and what is left of the glide, which closes at an even speed. False once nothing is. */
  show(row: Float64Array, elapsedMs: number): boolean {
    const leftMs = Math.max(0, this.leftMs - elapsedMs);
    this.drawn.set(row);
    const isGliding = this.fade.apply(this.drawn, leftMs && leftMs / this.leftMs);
    this.leftMs = leftMs;
    return isGliding;
  }
}

/** Draws predicted entities over the picture, and glides each one between the two as prediction starts and ends. */
export class OwnDrawing {
  /** For each type, by id. */
  private readonly shown: Map<string, Shown>[];
  /** The picture of the render frame before. */
  private last: Picture | undefined;

  constructor(
    private readonly drawings: readonly Drawing[],
    private readonly riding: Riding | undefined,
  ) {
    this.shown = drawings.map(() => new Map());
  }

  /** Call after the picture has been drawn. Unless `predicts`, the entities are left to it. */
  draw(picture: Picture, entities: PredictedEntity[], predicts: boolean, progress: number, elapsedMs: number): void {
    const parentOf = (entity: PredictedEntity) => parentIn(entity, entity.states[entity.states.length - 1]);
    const placed = (this.riding?.parentsFirst(entities, parentOf) ?? entities).filter(
      (entity) =>
        ridingOf(entity.layout)?.put(picture, parentOf(entity), new Float64Array(entity.layout.stride)) ?? true,
    );
    // First, because a driver who has left the wheel may still ride on the vehicle.
    const kept = new Set(placed.map(({ layout, id }) => predicts && this.shown[layout.index].get(id)));
    for (const [index, byId] of this.shown.entries()) {
      for (const [id, shown] of byId) {
        if (kept.has(shown)) continue;
        if (this.handBack(picture, shown, elapsedMs)) picture.move(shown.source.layout, id, shown.drawn);
        else {
          byId.delete(id);
          this.drawings[index].unpin(id, picture);
        }
      }
    }
    for (const entity of placed) {
      const life = entity.life as Life;
      const base = this.sample(picture, life);
      entity.picture = picture;
      const row = entity.numbers(progress, base, elapsedMs);
      if (!predicts) continue;
      const shown = this.takeOver(picture, entity, base, row, elapsedMs);
      shown.remote = picture.has(life) ? base : undefined;
      shown.show(row, elapsedMs);
      shown.held = entity.held(picture.history.newest as Frame);
      entity.layout.write(this.drawings[entity.layout.index].pin(entity.id), shown.drawn, 0, shown.held, 0);
      picture.move(entity.layout, entity.id, shown.drawn);
    }
    for (const drawing of this.drawings) drawing.followParents(picture);
    this.last = picture;
  }

  /** Puts back what `draw` last wrote, after another picture has been drawn over it. */
  restore(): void {
    for (const byId of this.shown) {
      for (const [id, { source, drawn, held }] of byId) {
        source.layout.write(this.drawings[source.layout.index].pin(id), drawn, 0, held, 0);
      }
    }
  }

  private takeOver(
    picture: Picture,
    entity: PredictedEntity,
    base: Float64Array,
    row: Float64Array,
    elapsedMs: number,
  ): Shown {
    const life = entity.life as Life;
    const byId = this.shown[entity.layout.index];
    let shown = byId.get(entity.id);
    if (!shown) {
      shown = new Shown(life, entity);
      byId.set(entity.id, shown);
      if (this.last?.history === picture.history && picture.has(life)) shown.glide(base, row);
    } else if (shown.life !== life && shown.life.table === life.table) shown.snap();
    else if (shown.source !== entity || !shown.isPredicted) {
      if (!shown.isPredicted && picture.has(life)) shown.show(base, elapsedMs);
      shown.glide(shown.drawn, row);
    }
    return Object.assign(shown, { life, source: entity, isPredicted: true });
  }

  /** Returns false once the entity is just as the picture has it. */
  private handBack(picture: Picture, shown: Shown, elapsedMs: number): boolean {
    const { life, source } = shown;
    const { layout } = life.table;
    // Until that time, and no longer, the server knows that it may not be drawn where it is tested.
    if (picture.history.tables[layout.index] !== life.table || picture.timeMs >= source.observedMs + HANDED_BACK_MS) {
      return false;
    }
    const target = this.drawings[layout.index].pin(life.id);
    if (!picture.has(life)) {
      // It is so new that the picture has yet to reach it, and waits where it is. Or else it has ended.
      if (life.born <= picture.view.frame) return false;
      layout.write(target, shown.drawn, 0, shown.held, 0);
      return true;
    }
    const row = this.sample(picture, life);
    if (shown.isPredicted) shown.glide(shown.drawn, shown.remote ?? row);
    shown.isPredicted = false;
    // The picture holds a life still in its last frame, where the glide alone would move it backwards.
    const isEnding = picture.to !== undefined && picture.nextOf(life) === undefined;
    if (!shown.show(row, isEnding ? 0 : elapsedMs)) return false;
    layout.write(target, shown.drawn, 0, (picture.from as Frame).held[layout.index], life.slot * layout.held.length);
    return true;
  }

  /** The numbers of a life in the picture, or in its last frame if the picture has yet to reach it. */
  private sample(picture: Picture, life: Life): Float64Array {
    const { index, stride } = life.table.layout;
    const frame = picture.history.frame(life.last) as Frame;
    const row = frame.rows[index].slice(life.slot * stride, (life.slot + 1) * stride);
    try {
      if (picture.has(life)) picture.sample(life, row);
    } catch {
      // From `simulate`, and reported when the picture was drawn.
    }
    return row;
  }
}
