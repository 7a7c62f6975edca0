// These stay real while the global timers are virtual.
import { clearTimeout, setImmediate, setTimeout } from "node:timers";

/** Whose work an event is. Only the server's events wait for a stalled server. */
export type Side = "server" | "client";

/** Something that happens at a virtual time. */
export interface ScheduledEvent {
  atMs: number;
  /** When it was first due, so that events which a stall put off keep their order. */
  readonly dueMs: number;
  readonly order: number;
  readonly side: Side;
  /** Cleared to cancel the event. */
  run: (() => void) | undefined;
}

/** Longer than Colyseus's seat reservation and its longest pause between attempts to reconnect. */
const PATIENCE_MS = 30_000;
/** Real time that a hook gets before virtual time moves, so that quick I/O leaves a run repeatable. */
const IO_GRACE_MS = 100;

const settlePromises = () => new Promise((resolve) => setImmediate(resolve));

function isEarlier(a: ScheduledEvent, b: ScheduledEvent): boolean {
  return (a.atMs - b.atMs || a.dueMs - b.dueMs || a.order - b.order) < 0;
}

/** Virtual time: a binary heap of events, and three ways to run them. */
export class Scheduler {
  nowMs = 0;
  /** The side of the code that is running. A timer belongs to the side that set it. */
  side: Side = "server";
  serverStalledUntilMs = 0;
  /** How long the server has stalled in all. Nothing else takes it any virtual time. */
  serverBusyMs = 0;
  private readonly heap: ScheduledEvent[] = [];
  private readonly hooks = new Set<Promise<unknown>>();
  private hookIsNew = false;
  private scheduled = 0;
  private isRunningEvent = false;

  /** The time for the code that is running. Server code that stalls its server has taken that long. */
  get clockMs(): number {
    return this.isRunningEvent && this.side === "server" ? Math.max(this.nowMs, this.serverStalledUntilMs) : this.nowMs;
  }

  schedule(atMs: number, side: Side, run: () => void): ScheduledEvent {
    const event = { atMs, dueMs: atMs, order: this.scheduled++, side, run };
    this.push(event);
    return event;
  }

  /** Runs every event of the next `ms`, with no pause for promises. */
  advance(ms: number): void {
    this.refuseNesting();
    const endMs = this.nowMs + ms;
    try {
      while (this.nextMs() <= endMs) this.step();
    } finally {
      this.side = "server";
    }
    this.nowMs = endMs;
  }

  /** Runs every event of the next `ms`, and lets promises settle after each. */
  async advanceAsync(ms: number): Promise<void> {
    const endMs = this.nowMs + ms;
    await this.runWhile(() => this.nextMs() <= endMs);
    this.nowMs = Math.max(this.nowMs, endMs);
  }

  /** Runs events until `promise` settles. `what` names it in the error if it never does. */
  async runUntil<T>(what: string, promise: Promise<T>): Promise<T> {
    const endMs = this.nowMs + PATIENCE_MS;
    let isPending = true;
    const settle = () => {
      isPending = false;
    };
    promise.then(settle, settle);
    await this.runWhile(() => isPending && this.nextMs() <= endMs, endMs);
    if (!isPending) return promise;
    throw new Error(
      `${what} did not finish in ${PATIENCE_MS / 1000} s of virtual time. Look for a promise that never settles, or a longer stall.`,
    );
  }

  /**
   * Marks a room's hook as running. It may be waiting for a file or a database, which virtual time would outrun,
   * so until it ends the asynchronous runs go no faster than real time.
   */
  hook<T>(running: Promise<T>): Promise<T> {
    const forget = () => this.hooks.delete(ended);
    const ended: Promise<unknown> = running.then(forget, forget);
    this.hooks.add(ended);
    this.hookIsNew = true;
    return running;
  }

  private async runWhile(shouldStep: () => boolean, waitUntilMs?: number): Promise<void> {
    this.refuseNesting();
    try {
      await settlePromises();
      for (;;) {
        const mayWait = waitUntilMs !== undefined || shouldStep();
        if (mayWait && this.hooks.size > 0) await this.waitForHooks(waitUntilMs ?? Infinity);
        if (!shouldStep()) return;
        this.step();
        await settlePromises();
      }
    } finally {
      this.side = "server";
    }
  }

  private async waitForHooks(endMs: number): Promise<void> {
    const gapMs = Math.min(this.nextMs(), endMs) - this.nowMs;
    const waitMs = Math.max(gapMs, this.hookIsNew ? IO_GRACE_MS : 0);
    this.hookIsNew = false;
    await new Promise((resolve) => {
      const timer = setTimeout(resolve, waitMs);
      Promise.all(this.hooks)
        .then(() => clearTimeout(timer))
        .then(resolve);
    });
    await settlePromises();
  }

  private refuseNesting(): void {
    if (!this.isRunningEvent) return;
    throw new Error("Virtual time cannot advance from inside a timer, render frame or message. Do it from the test.");
  }

  private nextMs(): number {
    const heap = this.heap;
    while (heap.length > 0 && heap[0].run === undefined) this.pop();
    return heap.length > 0 ? heap[0].atMs : Infinity;
  }

  private step(): void {
    const event = this.pop();
    if (event.side === "server" && event.atMs < this.serverStalledUntilMs) {
      event.atMs = this.serverStalledUntilMs;
      this.push(event);
      return;
    }
    this.nowMs = Math.max(this.nowMs, event.atMs);
    this.side = event.side;
    this.isRunningEvent = true;
    try {
      event.run?.();
    } finally {
      this.isRunningEvent = false;
    }
  }

  private push(event: ScheduledEvent): void {
    const heap = this.heap;
    let index = heap.length;
    while (index > 0 && isEarlier(event, heap[(index - 1) >> 1])) {
      heap[index] = heap[(index - 1) >> 1];
      index = (index - 1) >> 1;
    }
    heap[index] = event;
  }

  private pop(): ScheduledEvent {
    const heap = this.heap;
    const first = heap[0];
    const last = heap.pop() as ScheduledEvent;
    if (heap.length === 0) return first;
    let index = 0;
    for (let child = 1; child < heap.length; child = 2 * index + 1) {
      if (child + 1 < heap.length && isEarlier(heap[child + 1], heap[child])) child++;
      if (!isEarlier(heap[child], last)) break;
      heap[index] = heap[child];
      index = child;
    }
    heap[index] = last;
    return first;
  }
}

/** Throws unless `ms` is a length of time. `call` names the method that was given it. */
export function checkDuration(call: string, ms: number): void {
  if (!(Number.isFinite(ms) && ms >= 0)) throw new Error(`${call}(${ms}): give a number of milliseconds, 0 or more.`);
}
