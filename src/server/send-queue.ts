import { BYTES_PER_WAITING_MESSAGE, backpressureBytes, intercept } from "../colyseus/client.js";
import type { ClientLike } from "../colyseus/room.js";
import type { Backlog } from "./backlog.js";

/** The system's own buffer is full whenever anything waits, and lasts longer than this. */
const RETRY_MS = 10;

/** Holds all that a client is sent while its socket has a backlog, because uWebSockets and Bun would drop it. */
export function queueUnderBackpressure(
  client: ClientLike,
  backlog: Backlog,
  later: (run: () => void, ms: number) => void,
): void {
  intercept(client, (write) => {
    let waiting: [data: Uint8Array, ...rest: unknown[]][] = [];
    let waitingBytes = 0;

    function drain(): void {
      let sent = 0;
      for (; sent < waiting.length && backpressureBytes(client) === 0; sent++) {
        waitingBytes -= waiting[sent][0].length + BYTES_PER_WAITING_MESSAGE;
        write(...waiting[sent]);
      }
      if (backpressureBytes(client) === undefined) waiting = [];
      else waiting.splice(0, sent);
      if (waiting.length > 0) later(drain, RETRY_MS);
    }

    return (data, options, done) => {
      const socketBytes = backpressureBytes(client);
      if (socketBytes === undefined || !backlog.admit(socketBytes + waitingBytes)) return;
      if (socketBytes === 0 && waiting.length === 0) return write(data, options, done);
      // Colyseus reuses its buffers.
      waiting.push([new Uint8Array(data), options, done]);
      waitingBytes += data.length + BYTES_PER_WAITING_MESSAGE;
      if (waiting.length === 1) later(drain, RETRY_MS);
    };
  });
}
