import { patchRateMs, takePatchTimer } from "./colyseus.js";
import type { RoomPort } from "./port.js";
import type { Timeline } from "./timeline.js";

/** A room that is behind runs this many ticks, then lets sockets and other rooms have their turn. */
const TICKS_AT_ONCE = 8;

/** Runs ticks at a fixed rate, and patches on their boundaries. */
export class TickLoop {
  private returnPatchTimer: (() => void) | undefined;
  private sincePatchTicks = 0;

  /** `tick` is told how many more ticks are already due. */
  constructor(
    private readonly port: RoomPort,
    private readonly timeline: Timeline,
    private readonly tickMs: number,
    private readonly tick: (owedTicks: number) => void,
  ) {}

  get running(): boolean {
    return this.returnPatchTimer !== undefined;
  }

  start(): void {
    if (this.running) return;
    this.returnPatchTimer = takePatchTimer(this.port.room);
    this.timeline.startTicking(this.port.nowMs());
    this.port.wakeAt(this.timeline.nextTickMs, this.wake);
  }

  stop(): void {
    this.returnPatchTimer?.();
    this.returnPatchTimer = undefined;
  }

  private readonly wake = (): void => {
    const { port, timeline, tickMs } = this;
    for (let ran = 0; ran < TICKS_AT_ONCE && this.running; ran++) {
      const lateMs = port.nowMs() - timeline.nextTickMs;
      // Timers come in whole milliseconds and may be a little early. Waiting again would cost a second wake-up.
      if (lateMs < -1) break;
      this.tick(Math.max(0, Math.ceil(lateMs / tickMs)));
      const rateMs = patchRateMs(port.room);
      if (rateMs > 0 && ++this.sincePatchTicks >= Math.round(rateMs / tickMs)) {
        this.sincePatchTicks = 0;
        port.guard(() => port.room.broadcastPatch());
      }
    }
    if (this.running) port.wakeAt(timeline.nextTickMs, this.wake);
  };
}
