import { getField } from "../../definition/access.js";
import { decodedRows, type Frame, type History, type Life } from "../../history/history.js";
import { bufferOf } from "../../history/update-buffer.js";
import type { StampExtras } from "../../wire/stamp.js";
import { sizeOfItem } from "../../wire/values.js";
import type { Visibility } from "../state/visibility.js";

/** Each is looked at in every frame, even while it costs no bytes. */
const MAX_REPAIRS = 512;

interface Repair {
  readonly type: number;
  readonly id: string;
  /** The client has the entity and should not. */
  readonly isExtra: boolean;
  /** The values that the client has been sent. */
  sent: unknown[] | undefined;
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
  private readonly repairs = new Map<string, Repair>();

  constructor(private readonly history: History) {}

  get isIdle(): boolean {
    return this.repairs.size === 0;
  }

  /** False if the entity is being repaired already, or too many are. */
  add(type: number, id: string, isExtra: boolean): boolean {
    const key = `${type} ${id}`;
    if (this.repairs.has(key) || this.repairs.size >= MAX_REPAIRS) return false;
    this.repairs.set(key, { type, id, isExtra, sent: undefined });
    return true;
  }

  /** Adds what has changed to a stamp, and returns about how many bytes that took. */
  write(extras: StampExtras, frame: Frame, visibility: Visibility | undefined, maxBytes: number): number {
    const { repairs } = this;
    let bytes = 0;
    const wasFull = repairs.size >= MAX_REPAIRS && [...repairs.values()].every(({ sent }) => sent);
    for (const [key, repair] of wasFull ? [] : repairs) {
      if (bytes > maxBytes) break;
      const { type, id, isExtra, sent } = repair;
      const life = this.history.tables[type].lifeAt(id, frame.number);
      const isVisible = life && (visibility?.has(life, frame.number) ?? true);
      if (!isVisible || isExtra) repairs.delete(key);
      if (!isVisible && (isExtra || sent)) {
        (extras.hide ??= []).push([type, id]);
        bytes += sizeOfItem([type, id]);
      } else if (isVisible && !isExtra) {
        const values = (repair.sent = decodedValues(life, frame));
        const fields = values.flatMap((value, k) => (sent && value === sent[k] ? [] : [k, value]));
        if (fields.length === 0) continue;
        const state = sent ? undefined : bufferOf(life.table)?.describe(life);
        if (state) (extras.buffered ??= []).push([type, id, ...state]);
        (extras.repairs ??= []).push([type, id, ...fields]);
        bytes += sizeOfItem([type, id, ...fields]) + (state ? sizeOfItem([type, id, ...state]) : 0);
      }
    }
    // The client has written the values to its state, which mends most entities for good. A search finds the rest.
    if (wasFull || bytes > maxBytes) {
      extras.repairsEnd = true;
      repairs.clear();
    }
    return bytes;
  }
}
