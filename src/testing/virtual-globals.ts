import { performance as nodePerformance } from "node:perf_hooks";
import type { ScheduledEvent, Scheduler } from "./scheduler.js";

/** What `Date.now()` gives at virtual time 0: the start of 2030, UTC. */
const EPOCH_MS = 1_893_456_000_000;
const MAX_DELAY_MS = 2 ** 31 - 1;

type Globals = ReturnType<typeof readGlobals>;

function readGlobals() {
  const timers = { setTimeout, setInterval, clearTimeout, clearInterval };
  return { timers, dateNow: Date.now, now: performance.now, utilization: nodePerformance.eventLoopUtilization };
}

function writeGlobals({ timers, dateNow, now, utilization }: Globals): void {
  Object.assign(globalThis, timers);
  Date.now = dateNow;
  // Under jsdom these are two objects.
  performance.now = now;
  nodePerformance.eventLoopUtilization = utilization;
}

/** The open simulations' globals. The last is installed. */
const open: VirtualGlobals[] = [];
let real: Globals;

/** A handle like Node's `Timeout`. */
class VirtualTimer {
  private event: ScheduledEvent | undefined;

  constructor(
    private readonly pending: Set<VirtualTimer>,
    private readonly schedule: () => ScheduledEvent,
  ) {}

  refresh(): this {
    this.close();
    this.event = this.schedule();
    this.pending.add(this);
    return this;
  }

  close(): this {
    if (this.event) this.event.run = undefined;
    this.pending.delete(this);
    return this;
  }

  ref(): this {
    return this;
  }

  unref(): this {
    return this;
  }

  hasRef(): boolean {
    return false;
  }
}

/** Puts the global timers and clocks on one scheduler. */
export class VirtualGlobals {
  readonly pendingTimers = new Set<VirtualTimer>();
  private readonly globals: Globals;

  constructor(private readonly scheduler: Scheduler) {
    const clear = (timer?: NodeJS.Timeout) => {
      if (timer instanceof VirtualTimer) timer.close();
      else real.timers.clearTimeout.call(globalThis, timer);
    };
    const timers = {
      setTimeout: this.startTimer.bind(this, false),
      setInterval: this.startTimer.bind(this, true),
      clearTimeout: clear,
      clearInterval: clear,
    };
    this.globals = {
      timers: timers as unknown as Globals["timers"],
      dateNow: () => EPOCH_MS + Math.floor(scheduler.clockMs),
      now: () => scheduler.clockMs,
      utilization() {
        const { serverBusyMs: active, clockMs } = scheduler;
        return { active, idle: clockMs - active, utilization: active / clockMs };
      },
    };
  }

  /** Makes these the globals in force. With several simulations open, each calls this before it runs. */
  install(): void {
    if (open.at(-1) === this) return;
    if (open.length === 0) real = readGlobals();
    if (open.includes(this)) open.splice(open.indexOf(this), 1);
    open.push(this);
    writeGlobals(this.globals);
  }

  /** Hands the globals to another open simulation, or restores the real ones. */
  uninstall(): void {
    open.splice(open.indexOf(this), 1);
    const next = open.at(-1);
    writeGlobals(next ? next.globals : real);
  }

  private startTimer(
    repeats: boolean,
    callback: (...args: unknown[]) => void,
    delayMs = 0,
    ...args: unknown[]
  ): VirtualTimer {
    const { scheduler } = this;
    const { side } = scheduler;
    // Node counts whole milliseconds from the loop's own whole-millisecond clock, so a timer can be up to 1 ms early.
    const wholeMs = delayMs >= 1 && delayMs <= MAX_DELAY_MS ? Math.trunc(delayMs) : 1;
    const fire = () => {
      if (repeats) timer.refresh();
      else timer.close();
      callback.apply(timer, args);
    };
    const schedule = () => scheduler.schedule(Math.floor(scheduler.clockMs) + wholeMs, side, fire);
    const timer = new VirtualTimer(this.pendingTimers, schedule);
    return timer.refresh();
  }
}
