import { atLeast } from "../base/columns.js";
import type { Frame, Life, Table } from "./history.js";
import { blendRows } from "./sampling.js";

/** Updates that may wait. One more replaces the last of them. */
const MAX_WAITING = 3;
/** What should be left to play when an update comes, so that one which is a frame late causes no stop. */
const CUSHION_MS = 50;
/** The speed of play mends a wrong cushion over this many updates, and changes by at most this share. */
const MEND_UPDATES = 4;
const MAX_SPEED_CHANGE = 0.2;

const WAITING = 0;
const PLAYED_MS = 1;
const SPEED = 2;
const CLOCK = 3;

/**
 * Plays the updates of a type with `updateMs` at an even speed. It rewrites each new frame's rows, alike on both sides,
 * so all that reads history finds entities that move in every frame.
 */
class UpdateBuffer {
  /** By slot: the row that is being left, and then each that waits. */
  private rows: Float64Array[] = Array.from({ length: MAX_WAITING + 1 }, () => new Float64Array(0));
  private clocks: Float64Array = new Float64Array(0);
  private readonly blended: Float64Array;

  constructor(
    private readonly table: Table,
    private readonly updateMs: number,
  ) {
    this.blended = new Float64Array(table.layout.stride);
  }

  /** Call for each frame, after its cuts. `told` gives what `describe` said of a life, in place of its own past. */
  play(frame: Frame, elapsedMs: number, told?: (life: Life) => readonly number[] | undefined): void {
    const { index, stride } = this.table.layout;
    const target = frame.rows[index];
    const decoded = (frame.decoded[index] = target.slice());
    if (this.rows[0].length < target.length) this.rows = this.rows.map((old) => atLeast(old, target.length));
    this.clocks = atLeast(this.clocks, (target.length / stride) * CLOCK);
    const { rows, clocks, blended } = this;
    for (const life of this.table.current) {
      const at = life.slot * stride;
      const clock = life.slot * CLOCK;
      const state = told?.(life) ?? (life.born === frame.number ? AT_REST : undefined);
      if (state) {
        for (let k = 0; k < CLOCK; k++) clocks[clock + k] = state[k];
        for (let k = CLOCK; k < state.length; k++)
          rows[((k - CLOCK) / stride) | 0][at + ((k - CLOCK) % stride)] = state[k];
        copyRow(decoded, rows[state[WAITING]], at, stride);
      } else this.advance(decoded, at, clock, elapsedMs);
      if (clocks[clock + WAITING] === 0) continue;
      blendRows(this.table.layout, rows[0], rows[1], at, clocks[clock + PLAYED_MS] / this.updateMs, blended);
      target.set(blended, at);
    }
  }

  /** What a client that has only the newest update of a life needs to play it alike. */
  describe({ slot }: Life): number[] {
    const { stride } = this.table.layout;
    const clock = [...this.clocks.subarray(slot * CLOCK, (slot + 1) * CLOCK)];
    const earlier = this.rows
      .slice(0, clock[WAITING])
      .flatMap((rows) => [...rows.subarray(slot * stride, (slot + 1) * stride)]);
    return [...clock, ...earlier];
  }

  isAtRest({ slot }: Life): boolean {
    return this.clocks[slot * CLOCK + WAITING] === 0;
  }

  private advance(decoded: Float64Array, at: number, clock: number, elapsedMs: number): void {
    const { rows, clocks, updateMs } = this;
    const { stride } = this.table.layout;
    let waiting = clocks[clock + WAITING];
    let playedMs = clocks[clock + PLAYED_MS];
    let same = 0;
    while (same < stride && decoded[at + same] === rows[waiting][at + same]) same++;
    if (same < stride) {
      const change = (waiting * updateMs - playedMs - CUSHION_MS) / (MEND_UPDATES * updateMs);
      clocks[clock + SPEED] = 1 + Math.max(-MAX_SPEED_CHANGE, Math.min(MAX_SPEED_CHANGE, change));
      waiting = Math.min(MAX_WAITING, waiting + 1);
      copyRow(decoded, rows[waiting], at, stride);
    }
    for (playedMs += elapsedMs * clocks[clock + SPEED]; waiting > 0 && playedMs >= updateMs; waiting--) {
      for (let k = 0; k < waiting; k++) copyRow(rows[k + 1], rows[k], at, stride);
      playedMs -= updateMs;
    }
    clocks[clock + WAITING] = waiting;
    clocks[clock + PLAYED_MS] = waiting > 0 ? playedMs : 0;
  }
}

const AT_REST = [0, 0, 1];

function copyRow(from: Float64Array, to: Float64Array, at: number, stride: number): void {
  for (let k = at; k < at + stride; k++) to[k] = from[k];
}

const buffers = /* @__PURE__ */ new WeakMap<Table, UpdateBuffer>();

/** Undefined unless the table's type has `updateMs`. */
export function bufferOf(table: Table): UpdateBuffer | undefined {
  const { updateMs } = table.layout.spec;
  if (updateMs && !buffers.has(table)) buffers.set(table, new UpdateBuffer(table, updateMs));
  return updateMs ? buffers.get(table) : undefined;
}
