import { getField } from "../../definition/access.js";
import { decodedRows, type Frame, type History, type Life } from "../../history/history.js";
import { bufferOf } from "../../history/update-buffer.js";
import type { StampExtras } from "../../wire/stamp.js";
import { sizeOfItem } from "../../wire/values.js";
import type { Sight } from "../stream/sight.js";

/** Each is looked at in every frame, even while it costs no bytes. */
const MAX_REPAIRS = 512;
/** In one stamp, so that many clients which begin to differ at once do not hold up a tick. */
const MAX_BEGUN = 32;

interface Repair {
  readonly type: number;
  readonly id: string;
  /** The client has the entity and should not. */
  readonly isExtra: boolean;
  /** The values that the client has been sent. */
  sent: unknown[] | undefined;
}

/** Whether a life's fields are as they were in an earlier frame. It spares most repairs all further work. */
function isAtRest({ table: { layout }, slot, born }: Life, before: Frame | undefined, frame: Frame): boolean {
  if (!before || born > before.number) return false;
  const { index, stride, held } = layout;
  const from = decodedRows(before, index);
  const to = decodedRows(frame, index);
  for (let k = slot * stride; k < (slot + 1) * stride; k++) if (from[k] !== to[k]) return false;
  for (let k = slot * held.length; k < (slot + 1) * held.length; k++)
    if (before.held[index][k] !== frame.held[index][k]) return false;
  return true;
}

/** A life's tracked fields in the newest frame, as a client decodes them. */
function decodedValues({ table: { layout }, slot, entity }: Life, frame: Frame): unknown[] {
  const { index, stride, held, scales } = layout;
  const numbers = layout.numbers.map((keys, k) => {
    const scaled = decodedRows(frame, index)[slot * stride + k];
    const near = scaled / scales[k] || 0;
    // Division may be a bit out. The wire carries an integer, a float32 or the value itself.
    const candidates = [Math.round(near), Math.fround(near), getField(entity, keys) as number];
    return candidates.find((value) => value * scales[k] === scaled) ?? near;
  });
  return [...numbers, ...frame.held[index].slice(slot * held.length, (slot + 1) * held.length)];
}

/**
 * The entities that Schema has failed to bring one client. Its stamps carry their tracked fields instead, which
 * works whatever the fault was and costs no other client anything.
 */
export class Repairs {
  /** Whether the last stamp left some yet to begin, which a search would only find again. */
  isBehind = false;
  private readonly repairs = new Map<string, Repair>();
  /** The number of the last frame that was written. */
  private written = -1;

  constructor(private readonly history: History) {}

  get isIdle(): boolean {
    return this.repairs.size === 0;
  }

  get isFull(): boolean {
    return this.repairs.size >= MAX_REPAIRS;
  }

  /** False if the entity is being repaired already, or too many are. */
  add(type: number, id: string, isExtra: boolean): boolean {
    const key = `${type} ${id}`;
    // A stream loses nothing, so a client that says otherwise is not running this decoder.
    if (this.history.tables[type].layout.stream) return false;
    if (this.isFull || this.repairs.has(key)) return false;
    this.repairs.set(key, { type, id, isExtra, sent: undefined });
    return true;
  }

  /** Adds what has changed to a stamp, and returns about how many bytes that took. */
  write(extras: StampExtras, frame: Frame, sight: Sight | undefined, maxBytes: number): number {
    const { repairs } = this;
    let bytes = 0;
    let begun = 0;
    const before = this.history.frame(this.written);
    this.written = frame.number;
    const wasFull = this.isFull && [...repairs.values()].every(({ sent }) => sent);
    for (const [key, repair] of wasFull ? [] : repairs) {
      if (bytes > maxBytes) break;
      const { type, id, isExtra, sent } = repair;
      if (!sent && ++begun > MAX_BEGUN) break;
      const life = this.history.tables[type].lifeAt(id, frame.number);
      const isVisible = life && (sight?.has(life, frame.number) ?? true);
      if (!isVisible || isExtra) repairs.delete(key);
      if (!isVisible && (isExtra || sent)) {
        (extras.hide ??= []).push([type, id]);
        bytes += sizeOfItem([type, id]);
      } else if (isVisible && !isExtra) {
        if (sent && isAtRest(life, before, frame)) continue;
        const values = (repair.sent = decodedValues(life, frame));
        const fields = values.flatMap((value, k) => (sent && value === sent[k] ? [] : [k, value]));
        if (fields.length === 0) continue;
        const state = sent ? undefined : bufferOf(life.table)?.describe(life);
        if (state) (extras.buffered ??= []).push([type, id, ...state]);
        (extras.repairs ??= []).push([type, id, ...fields]);
        bytes += sizeOfItem([type, id, ...fields]) + (state ? sizeOfItem([type, id, ...state]) : 0);
      }
    }
    this.isBehind = begun > MAX_BEGUN;
    // The client has written the values to its state, which mends most entities for good. A search finds the rest.
    if (wasFull || bytes > maxBytes) {
      extras.repairsEnd = true;
      repairs.clear();
    }
    return bytes;
  }
}
