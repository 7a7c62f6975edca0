import { onSocketPong, pingSocket } from "../colyseus/client.js";
import type { ClientLike } from "../colyseus/room.js";

/** An answer that comes sooner than this is from this machine or its neighbour, such as a proxy. */
const NEAR_MS = 4;

/** The WebSocket ping frames of one connection. */
export class SocketPings {
  private open: { nonce: number; isFar: boolean; answered(far: boolean): void } | undefined;
  private timer: ReturnType<typeof setTimeout> | undefined;

  constructor(private readonly client: ClientLike) {
    onSocketPong(client, (bytes) => {
      const { open } = this;
      if (!open || bytes.length !== 2 || bytes[0] + 256 * bytes[1] !== open.nonce) return;
      this.close();
      open.answered(open.isFar);
    });
  }

  ping(nonce: number, verify: boolean, answered: (far: boolean) => void): void {
    this.close();
    const open = { nonce, isFar: !verify, answered };
    this.open = open;
    if (!pingSocket(this.client, Uint8Array.of(nonce, nonce >> 8)) || !verify) return;
    // The clock alone would count the time that an answer waits for a busy server. Sockets are read between two timers.
    this.timer = setTimeout(() => {
      this.timer = setTimeout(() => (open.isFar = true), 1);
    }, NEAR_MS);
  }

  close(): void {
    clearTimeout(this.timer);
    this.open = undefined;
  }
}
