import {
  DATAGRAM_BYTES,
  type Direction,
  HANDSHAKE_FLIGHTS,
  type Link,
  LinkModel,
  RETRY_MS,
} from "../../src/testing/link.js";

/** What `simulateLink` returns. */
export interface PageLink {
  /** Changes the link of open connections and of later ones. */
  setLink(link: Link): void;
}

/** A page hears of one packet's messages one by one. Those that come within this time share a packet again. */
const INSTANT_MS = 2;
const FRAME_BYTES = 4;

type Data = string | Blob | ArrayBufferLike | ArrayBufferView;

const sizeOf = (data: Data) => (typeof data === "string" ? data.length : "size" in data ? data.size : data.byteLength);

/** A sender may reuse its buffer. */
function copyOf<Given extends Data>(data: Given): Given {
  if (data instanceof ArrayBuffer) return data.slice(0) as Given;
  if (!ArrayBuffer.isView(data)) return data;
  return new Uint8Array(data.buffer, data.byteOffset, data.byteLength).slice() as Data as Given;
}

/** Keeps the browser's own events of one name from all later listeners. `hold` gets a copy, to dispatch in its time. */
function intercept(target: EventTarget, name: string, hold: (copy: MessageEvent) => void): void {
  target.addEventListener(name, (event) => {
    if (!event.isTrusted) return;
    event.stopImmediatePropagation();
    hold(new (event.constructor as typeof MessageEvent)(name, event));
  });
}

/** One link on the page's clock. */
class TimedLink {
  readonly model: LinkModel;
  private readonly queue: { atMs: number; run(): void }[] = [];
  private timer: ReturnType<typeof setTimeout> | undefined;
  private instantMs = -Infinity;
  private readonly channel = new MessageChannel();
  private readonly tasks: (() => void)[] = [];

  constructor(link: Link) {
    // The model works out its times from those that it asked for, so it can wait for an instant to end.
    this.model = new LinkModel(link, Math.random(), (atMs, run) => this.at(atMs + INSTANT_MS, run));
    this.channel.port1.onmessage = () => this.tasks.shift()?.();
  }

  nowMs(): number {
    const nowMs = performance.now();
    if (nowMs - this.instantMs >= INSTANT_MS) this.instantMs = nowMs;
    return this.instantMs;
  }

  at(atMs: number, run: () => void): void {
    let index = this.queue.length;
    while (this.queue[index - 1]?.atMs > atMs) index--;
    this.queue.splice(index, 0, { atMs, run });
    // A hidden tab's timers are slow, so traffic also moves the queue on.
    queueMicrotask(this.runDue);
  }

  /** False if it is lost. */
  datagram(direction: Direction, bytes: number, arrive: () => void): boolean {
    const atMs = this.model.datagramMs(direction, this.nowMs(), bytes + DATAGRAM_BYTES);
    if (atMs !== undefined) this.at(atMs, arrive);
    return atMs !== undefined;
  }

  /** Runs in a task of its own, as a socket's events do, so that promises settle between them. */
  soon(run: () => void): void {
    this.tasks.push(run);
    this.channel.port2.postMessage(0);
  }

  private readonly runDue = (): void => {
    const { queue } = this;
    clearTimeout(this.timer);
    while (queue[0]?.atMs <= performance.now()) queue.shift()?.run();
    if (queue.length > 0) this.timer = setTimeout(this.runDue, Math.ceil(queue[0].atMs - performance.now()));
  };
}

function slowWebSockets(link: TimedLink): void {
  globalThis.WebSocket = class extends WebSocket {
    private readonly stream = link.model.openStream();
    private isClosing = false;

    constructor(url: string | URL, protocols?: string | string[]) {
      super(url, protocols);
      /** What the server has sent before the request to open would have reached it. */
      let early: (() => void)[] | undefined;
      const receive = (event: MessageEvent) => {
        const deliver = () => {
          if (event.type === "close") this.stream.close();
          if (event.type === "close" || !this.isClosing) this.dispatchEvent(event);
        };
        if (early) early.push(() => receive(event));
        else this.carry("down", event.data ?? "", () => link.soon(deliver));
      };
      intercept(this, "open", (event) => {
        const held = [() => receive(event)];
        early = held;
        this.carry("up", "", () => {
          early = undefined;
          for (const release of held) release();
        });
      });
      for (const name of ["message", "close"]) intercept(this, name, receive);
    }

    send(data: Parameters<WebSocket["send"]>[0]): void {
      const copy = copyOf(data);
      if (!this.isClosing) this.carry("up", copy, () => this.readyState === this.OPEN && super.send(copy));
    }

    close(code?: number, reason?: string): void {
      this.isClosing = true;
      this.carry("up", "", () => super.close(code, reason));
    }

    private carry(direction: Direction, data: Data, arrive: () => void): void {
      // A connection that has ended must not start sending again.
      if (direction === "up" && this.readyState === this.CLOSED) link.at(link.nowMs(), arrive);
      else this.stream.send(direction, link.nowMs(), sizeOf(data) + FRAME_BYTES, (atMs) => link.at(atMs, arrive));
    }
  };
}

function slowDatagrams(link: TimedLink): void {
  const { prototype } = RTCPeerConnection;
  const { createDataChannel } = prototype;
  prototype.createDataChannel = function (label, options) {
    const channel = createDataChannel.call(this, label, options);
    if (channel.maxRetransmits !== 0) return channel;
    const send = channel.send.bind(channel) as (data: Data) => void;
    const isLive = () => channel.readyState === "open";
    let isOpen = false;
    const shake = (event: Event, flight: number) => {
      if (!isLive()) return;
      isOpen = flight === HANDSHAKE_FLIGHTS;
      if (isOpen) channel.dispatchEvent(event);
      else if (!link.datagram(flight % 2 ? "down" : "up", 0, () => shake(event, flight + 1)))
        link.at(link.nowMs() + RETRY_MS, () => shake(event, flight));
    };
    intercept(channel, "open", (event) => shake(event, 0));
    intercept(channel, "message", (event) =>
      link.datagram("down", sizeOf(event.data), () => isOpen && isLive() && channel.dispatchEvent(event)),
    );
    channel.send = (data: Data) => {
      const copy = copyOf(data);
      link.datagram("up", sizeOf(copy), () => isLive() && send(copy));
    };
    return channel;
  };
}

let pageLink: TimedLink | undefined;

/**
 * Puts this page's later WebSockets and datagram channels on one of the test kit's links. They share its stalls,
 * outages and speed, and lose single packets apart. Call it before Colyseus's client is loaded.
 */
export function simulateLink(link: Link): PageLink {
  if (typeof document === "undefined") throw new Error("simulateLink needs a page. Elsewhere, use startProxy.");
  if (!pageLink) {
    pageLink = new TimedLink(link);
    slowWebSockets(pageLink);
    if (globalThis.RTCPeerConnection) slowDatagrams(pageLink);
  }
  const { model } = pageLink;
  model.setLink(link);
  return { setLink: (next) => model.setLink(next) };
}
