import { BEAT_MS } from "../../server/connection.js";
import type { PingLine } from "../../server/ping-line.js";
import { SILENT_MS } from "../../wire/handshake.js";

/**
 * The pings of one connection that has no page to answer for it. Such a client may have nothing to say for minutes,
 * so only a ping that goes unanswered shows that it is silent.
 */
export class SocketWatch implements PingLine {
  readonly hasNoPage = true;
  /** Undefined while no answer is owed. */
  private owedForMs: number | undefined;
  private checkedMs = 0;

  constructor(private readonly line: PingLine) {}

  get isSilent(): boolean {
    return (this.owedForMs ?? 0) > SILENT_MS;
  }

  get socket(): PingLine["socket"] {
    return this.line.socket && this;
  }

  readonly newNonce = (): number => this.line.newNonce();

  ping(nonce: number, verify: boolean, answered: (far: boolean) => void): void {
    this.owedForMs ??= 0;
    this.line.socket?.ping(nonce, verify, (far) => {
      this.owedForMs = undefined;
      answered(far);
    });
  }

  /** Something else has come. An answer that was owed still is. */
  heard(): void {
    this.owedForMs &&= 0;
  }

  /** Call at each patch. A long gap between two counts as a short one, since the server may have stalled. */
  check(clockMs: number): void {
    if (this.owedForMs !== undefined) this.owedForMs += Math.min(BEAT_MS, clockMs - this.checkedMs);
    this.checkedMs = clockMs;
  }
}
