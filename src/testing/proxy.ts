import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
// These stay real while a simulation has the global timers.
import { clearTimeout, setImmediate, setTimeout } from "node:timers";
import { type Direction, type Link, LinkModel, resolveLink } from "./link.js";
import type { OnArrival } from "./tcp.js";

const LOOPBACK = "127.0.0.1";
/** Past this much held in one direction of a connection, the proxy stops reading, and TCP slows the sender. */
const MAX_HELD_BYTES = 4 * 1024 * 1024;
/** Counted for each chunk on top of its length, so that tiny chunks cannot take unbounded memory. */
const CHUNK_OVERHEAD_BYTES = 256;

/** Options for `startProxy`. */
export interface ProxyOptions {
  /** The server: a port on 127.0.0.1, or a host and port. */
  readonly target: number | { readonly host: string; readonly port: number };
  /** The port to listen on, at 127.0.0.1. A free one by default. */
  readonly port?: number;
  readonly link: Link;
  /** Decides the jitter, the losses and the phase of stalls. 1 by default. */
  readonly seed?: number;
  /** Told when a connection to the target cannot be made. The client's connection is closed either way. */
  readonly onUnreachable?: (error: Error) => void;
}

/** A running proxy. */
export interface LinkProxy {
  readonly port: number;
  /** Changes the link of open connections and of later ones. */
  setLink(link: Link): void;
  /** Breaks every connection and stops listening. */
  close(): Promise<void>;
}

const realNowMs = () => Number(process.hrtime.bigint()) / 1e6;

/** Puts a simulated link in front of a TCP server. It carries HTTP and WebSockets alike. */
export async function startProxy(options: ProxyOptions): Promise<LinkProxy> {
  const { port = 0, seed = 1, onUnreachable } = options;
  const target = typeof options.target === "object" ? options.target : { host: LOOPBACK, port: options.target };
  checkPort("target port", target?.port, 1);
  checkPort("port", port, 0);
  if (port === target.port && [LOOPBACK, "localhost"].includes(target.host)) {
    throw new Error(`The proxy would forward port ${port} to itself; give it a port other than the target's.`);
  }
  let link = resolveLink(options.link);
  let accepted = 0;
  const connections = new Set<{ model: LinkModel; lanes: Lane[] }>();
  const startMs = realNowMs();
  const nowMs = () => realNowMs() - startMs;
  // The model works out its times from those that it asked for, so a timer that is a little off shifts nothing.
  const runAt = (atMs: number, run: () => void) => setTimeout(run, Math.max(0, atMs - nowMs())).unref();

  const listener = createServer({ noDelay: true, allowHalfOpen: true }, (client) => {
    const server = connect({ host: target.host, port: target.port, noDelay: true, allowHalfOpen: true });
    if (onUnreachable) server.once("error", onUnreachable).once("connect", () => server.off("error", onUnreachable));
    const model = new LinkModel(link, `${seed}/${accepted++}`, runAt);
    const lane = (direction: Direction, from: Socket, to: Socket) =>
      new Lane(from, to, nowMs, (bytes, onArrival) => model.send(direction, nowMs(), bytes, onArrival));
    const connection = { model, lanes: [lane("up", client, server), lane("down", server, client)] };
    connections.add(connection);
    for (const socket of [client, server]) {
      socket.once("close", () => {
        if (!client.closed || !server.closed) return;
        connections.delete(connection);
        model.reset();
      });
    }
  });
  await once(listener.listen(port, LOOPBACK), "listening").catch((error: NodeJS.ErrnoException) => {
    throw error.code === "EADDRINUSE" ? new Error(`Port ${port} is in use; give the proxy another.`) : error;
  });

  return {
    port: (listener.address() as AddressInfo).port,
    setLink(next) {
      link = resolveLink(next);
      for (const { model } of connections) model.setLink(link);
    },
    async close() {
      for (const { lanes } of connections) for (const lane of lanes) lane.destroy();
      await new Promise((resolve) => listener.close(resolve));
    },
  };
}

function checkPort(name: string, port: number, lowest: number): void {
  if (Number.isInteger(port) && port >= lowest && port <= 65535) return;
  throw new Error(`The proxy's ${name} is ${port}; give a whole number from ${lowest} to 65535.`);
}

/** One direction of one connection. The end of the stream travels in line with its data. */
class Lane {
  private readonly queue: { atMs: number; bytes: number; deliver: () => void }[] = [];
  private heldBytes = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly from: Socket,
    private readonly to: Socket,
    private readonly nowMs: () => number,
    private readonly send: (bytes: number, onArrival: OnArrival) => void,
  ) {
    from.on("data", (chunk: Buffer) => this.hold(chunk.length, () => to.write(chunk)));
    from.on("end", () => this.hold(0, () => to.end()));
    // An error is followed by "close", which passes it on.
    from.on("error", () => {});
    from.on("close", () => this.hold(0, () => to.destroySoon()));
    to.on("drain", () => this.throttle());
    to.on("close", () => this.discard());
  }

  destroy(): void {
    this.to.destroy();
    this.discard();
  }

  private discard(): void {
    clearTimeout(this.timer);
    this.queue.length = 0;
    this.heldBytes = 0;
  }

  private hold(length: number, deliver: () => void): void {
    if (this.to.destroyed) return;
    const bytes = length + CHUNK_OVERHEAD_BYTES;
    this.heldBytes += bytes;
    this.send(length, (atMs) => {
      if (!this.to.destroyed && this.queue.push({ atMs, bytes, deliver }) === 1) this.release();
    });
    this.throttle();
  }

  private readonly release = (): void => {
    const queue = this.queue;
    const nowMs = this.nowMs();
    let due = 0;
    while (due < queue.length && queue[due].atMs <= nowMs) due++;
    for (const { bytes, deliver } of queue.splice(0, due)) {
      this.heldBytes -= bytes;
      deliver();
    }
    this.throttle();
    if (queue.length === 0) return;
    // A timer counts whole milliseconds, so the last fraction of one is waited out on the event loop.
    const waitMs = queue[0].atMs - nowMs;
    if (waitMs >= 1) this.timer = setTimeout(this.release, waitMs);
    else setImmediate(this.release);
  };

  private throttle(): void {
    if (this.heldBytes > MAX_HELD_BYTES || this.to.writableNeedDrain) this.from.pause();
    else this.from.resume();
  }
}
