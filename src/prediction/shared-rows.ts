import type { Life } from "../history/history.js";
import type { Picture } from "../history/picture.js";
import type { Rows } from "../history/shared-picture.js";
import { poseBehind, type Steppable, type Values } from "./pose.js";

/** A shared entity's last states, one tick apart. */
export interface Trail {
  readonly entity: Steppable;
  readonly life: Life;
  readonly states: readonly Values[];
}

/** Where entities were some ticks before the end of their trails. Numbers that are not predicted are the picture's. */
export function rowsBehind(trails: readonly Trail[], behindTicks: number, past: Picture): Rows {
  const rows = new Map<Life, Float64Array>();
  for (const { entity, life, states } of trails) {
    const { index, stride } = entity.layout;
    const last = past.history.frame(life.last)?.rows[index];
    if (!last) continue;
    const base = last.slice(life.slot * stride, (life.slot + 1) * stride);
    if (past.has(life)) past.sample(life, base);
    rows.set(life, poseBehind(entity, states, behindTicks, base));
  }
  return rows;
}
