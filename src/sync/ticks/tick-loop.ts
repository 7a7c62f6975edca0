import { patchRateMs, takePatchTimer } from "../../colyseus/room.js";
import type { RoomAdapter } from "../../server/room-adapter.js";
import { PAUSE_MS } from "../../server/tick-rate-meter.js";
import { TickScheduler } from "../../server/tick-scheduler.js";
import type { RoomClock } from "./room-clock.js";

/** A game's own loop is judged over this long, and only if it is off by more than this share. */
const JUDGED_MS = 5000;
const RATE_TOLERANCE = 0.2;

/** Runs ticks at a fixed rate, and patches on their boundaries. */
export class TickLoop {
  private returnPatchTimer: (() => void) | undefined;
  private sincePatchTicks = 0;
  private readonly gameLoop = { sinceMs: 0, lastMs: Number.NEGATIVE_INFINITY, ticks: 0, warned: false };

  /** `tick` is told how many more ticks are already due. */
  constructor(
    private readonly port: RoomAdapter,
    private readonly timeline: RoomClock,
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
    new TickScheduler(this.port, this.tickMs, 1, {
      nextTickMs: () => (this.running ? this.timeline.nextTickMs : Infinity),
      tick: (owedTicks) => this.tickAndPatch(owedTicks),
    }).schedule();
  }

  /** Runs one tick for a loop of the game's own, and stops this one. */
  tickForGame(): void {
    this.returnPatchTimer?.();
    this.returnPatchTimer = undefined;
    const clockMs = this.port.nowMs();
    this.timeline.followGame(clockMs);
    this.checkGameRate(clockMs);
    this.tick(0);
  }

  private checkGameRate(clockMs: number): void {
    const { gameLoop, tickMs } = this;
    const isPause = clockMs - gameLoop.lastMs > PAUSE_MS + tickMs;
    const spanMs = clockMs - gameLoop.sinceMs;
    gameLoop.lastMs = clockMs;
    gameLoop.ticks++;
    if (!isPause && spanMs < JUDGED_MS) return;
    if (!isPause && !gameLoop.warned && Math.abs((gameLoop.ticks * tickMs) / spanMs - 1) > RATE_TOLERANCE) {
      gameLoop.warned = true;
      console.warn(
        `colyseus-netcode: netcode.tick() is called ${Math.round((1000 * gameLoop.ticks) / spanMs)} times a second, ` +
          `and the definition's tickRate is ${Math.round(1000 / tickMs)}. Make them equal.`,
      );
    }
    gameLoop.sinceMs = clockMs;
    gameLoop.ticks = 0;
  }

  private tickAndPatch(owedTicks: number): void {
    const { port } = this;
    this.tick(this.timeline.rate < 1 ? 0 : owedTicks);
    const rateMs = patchRateMs(port.room);
    if (rateMs > 0 && ++this.sincePatchTicks >= Math.round(rateMs / this.tickMs)) {
      this.sincePatchTicks = 0;
      port.guard(() => port.room.broadcastPatch());
    }
  }
}
