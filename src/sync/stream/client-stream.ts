import { atLeast } from "../../base/columns.js";
import { select } from "../../geometry/select.js";
import type { Frame, History, Life, Table } from "../../history/history.js";
import type { Visible } from "../../history/picture.js";
import { BitEncoder } from "../../wire/bit-coder.js";
import { ByteWriter } from "../../wire/bytes.js";
import type { Selection } from "../interest/chooser.js";
import { LineGauge } from "./line-gauge.js";
import { type Arrival, TypeStream } from "./type-stream.js";

/** Entities enter no faster than this, so that a crowd takes a few frames and holds up none of them. */
const ARRIVAL_BYTES_PER_MS = 100;
/** The first frame is small, so that the ping behind it measures the line and not a queue. */
const FIRST_BYTES = 512;
/** While updates wait too, arrivals get this share of a budget. */
const ARRIVAL_SHARE = 0.5;
/** How long a budget that is not spent is kept, and how long overspending is made up for. */
const SAVE_MS = 250;
const OWE_MS = 2000;
/** What a stamp spends on carrying a stream at all. */
const ENVELOPE_BYTES = 3;
/** About what an arrival takes. An update's cost starts at the second, and follows what is measured. */
const ARRIVAL_BYTES = 16;
const UPDATE_BYTES = 4;
const LEAST_UPDATE_BYTES = 0.25;
const LEARN = 0.3;

const encoder = new BitEncoder();
let ranked = new Float64Array(0);

/** The streamed types of one connection, within its budget. */
export class ClientStream {
  readonly gauge = new LineGauge();
  /** The newest frame's part of the stamp. Undefined if every entity runs on as the client expects. */
  bytes: Uint8Array | undefined;
  /** The budget that the newest frame had. */
  bytesPerSecond = Infinity;
  private readonly types: TypeStream[];
  private readonly writer = new ByteWriter();
  private readonly waiting: Arrival[] = [];
  private savedBytes = 0;
  private updateBytes = UPDATE_BYTES;

  constructor(private readonly history: History) {
    this.types = history.tables.filter(({ layout }) => layout.stream).map((table) => new TypeStream(table));
  }

  /** The bytes so far. */
  get total(): number {
    return this.gauge.total;
  }

  /** The lives that entered with the newest frame. */
  get arrivals(): Life[] {
    return this.types.flatMap(({ arrivals }) => arrivals);
  }

  /** Codes the newest frame, and returns what the client then holds. `gapMs` is the usual time between frames. */
  write(select: (table: Table) => Selection, budget: number, gapMs: number): Visible {
    const { types, waiting, history } = this;
    const frame = history.newest as Frame;
    const before = history.frame(frame.number - 1) ?? frame;
    let due = 0;
    for (const type of types) due += type.plan(select(type.table), frame, before, waiting);

    this.bytesPerSecond = Math.min(budget, this.gauge.bytesPerSecond);
    const bytesPerMs = this.bytesPerSecond / 1000;
    const elapsedMs = before === frame ? gapMs : frame.timeMs - before.timeMs;
    const saved = this.savedBytes + bytesPerMs * (elapsedMs || Number.MIN_VALUE);
    const allowed = Math.min(saved, bytesPerMs * Math.max(SAVE_MS, elapsedMs));
    const spare = allowed - ENVELOPE_BYTES;
    const forArrivals = Math.max(ARRIVAL_SHARE * spare, spare - due * this.updateBytes);
    const pace = this.total === 0 ? FIRST_BYTES : ARRIVAL_BYTES_PER_MS * gapMs;
    const arrivals = this.admit(Math.min(forArrivals, pace, this.gauge.slowStart.roomAt(this.total)));
    const room = Math.floor((spare - ARRIVAL_BYTES * arrivals) / this.updateBytes);
    const sent = due > room ? this.ration(Math.max(1, room)) : due;

    if (sent < due && this.gauge.bytesPerSecond <= budget) this.gauge.isNeeded = true;
    const used = sent + arrivals > 0 ? encoder : undefined;
    for (const type of types) type.write(used, frame, before);
    used?.finish(this.writer.reset());
    this.bytes = used && this.writer.bytes();
    const spent = used ? this.writer.length + ENVELOPE_BYTES : 0;
    if (sent > ARRIVAL_BYTES * arrivals) {
      const each = Math.max(LEAST_UPDATE_BYTES, (this.writer.length - ARRIVAL_BYTES * arrivals) / sent);
      this.updateBytes += LEARN * (each - this.updateBytes);
    }
    this.savedBytes = bytesPerMs < Infinity ? Math.max(allowed - spent, -bytesPerMs * OWE_MS) : 0;
    this.gauge.total += spent;

    const visible = history.tables.map<Visible[number]>(() => undefined);
    for (const { table, subset } of types) visible[table.layout.index] = subset;
    return visible;
  }

  /** Lets in the nearest of those that wait, for about so many bytes. One always enters. */
  private admit(bytes: number): number {
    const { waiting } = this;
    const most = Math.max(1, Math.ceil(bytes / ARRIVAL_BYTES));
    if (waiting.length > most) waiting.sort((a, b) => a.remoteness - b.remoteness);
    let count = 0;
    for (const { stream, life, remoteness } of waiting) {
      if (count >= most && remoteness > 0) break;
      stream.arrivals.push(life);
      count++;
    }
    if (count > 0) waiting.length = 0;
    return count;
  }

  /** Postpones all but about so many of the updates that are due. Returns how many are then sent or leave. */
  private ration(room: number): number {
    let count = 0;
    for (const { planned, model } of this.types) {
      planned.weigh(model);
      ranked = atLeast(ranked, count + planned.dueCount);
      for (let i = 0; i < planned.dueCount; i++) ranked[count++] = planned.urgencies[i];
    }
    const least = count > room ? select(ranked, 0, count - 1, count - room) : 0;
    let sent = 0;
    for (const { planned } of this.types) {
      planned.postpone(least);
      sent += planned.leaverCount + planned.dueCount;
    }
    return sent;
  }
}
