// The link model that the virtual-time kit and the proxy share. It is pure, so it also runs in a browser.

import { mix } from "../base/hash.js";
import { Line } from "./line.js";
import type { LinkFigures } from "./link-figures.js";
import { type OnArrival, type RunAt, TcpEnd } from "./tcp.js";

/** `up` runs from the client to the server, and `down` back. */
export type Direction = "up" | "down";

/** The name of a preset in `links`. */
export type LinkName =
  "clean" | "broadband" | "mobile" | "lossy" | "lopsided" | "wifi" | "congested" | "weak" | "poor" | "patchy";

/** A preset's name, or figures for each direction. */
export type Link = LinkName | { readonly up?: LinkFigures; readonly down?: LinkFigures };

/** A link with every figure filled in. */
export type FullLink = Readonly<Record<Direction, Required<LinkFigures>>>;

const INSTANT = {
  delayMs: 0,
  jitterMs: 0,
  stallMs: 0,
  stallEveryMs: 0,
  lossPercent: 0,
  outageMs: 0,
  queueMs: 0,
  queueEveryMs: 0,
  rateKbit: 0,
};
const TIME_RANGE = { unit: "a number of milliseconds", most: 3_600_000 };
const OTHER_RANGES: Partial<Record<keyof LinkFigures, typeof TIME_RANGE>> = {
  lossPercent: { unit: "a percentage", most: 100 },
  rateKbit: { unit: "a number of kilobits a second", most: 100_000_000 },
};

function preset(up: LinkFigures, down = up): FullLink {
  return { up: { ...INSTANT, ...up }, down: { ...INSTANT, ...down } };
}

/** The presets. */
export const links: Readonly<Record<LinkName, FullLink>> = {
  clean: /* @__PURE__ */ preset({}),
  broadband: /* @__PURE__ */ preset({ delayMs: 40, jitterMs: 5 }),
  mobile: /* @__PURE__ */ preset({ delayMs: 75, jitterMs: 20 }),
  lossy: /* @__PURE__ */ preset({ delayMs: 75, stallMs: 200, stallEveryMs: 3000 }),
  lopsided: /* @__PURE__ */ preset({ delayMs: 20 }, { delayMs: 130 }),
  wifi: /* @__PURE__ */ preset({ delayMs: 15, stallMs: 120, stallEveryMs: 1000 }),
  congested: /* @__PURE__ */ preset({ delayMs: 40 }, { delayMs: 40, queueMs: 200, queueEveryMs: 4000 }),
  weak: /* @__PURE__ */ preset({ delayMs: 40, lossPercent: 2 }),
  poor: /* @__PURE__ */ preset({ delayMs: 75, lossPercent: 5 }),
  patchy: /* @__PURE__ */ preset({ delayMs: 40, lossPercent: 3, outageMs: 80 }),
};

/** Checks a link and fills in its figures. */
export function resolveLink(link: Link): FullLink {
  if (typeof link === "string" && Object.hasOwn(links, link)) return links[link];
  if (typeof link !== "object" || link === null) {
    throw new Error(`There is no link named "${link}"; the links are ${Object.keys(links).join(", ")}.`);
  }
  checkKeys("A link", link, ["up", "down"]);
  return { up: resolveFigures("up", link.up ?? {}), down: resolveFigures("down", link.down ?? {}) };
}

function resolveFigures(direction: Direction, given: LinkFigures): Required<LinkFigures> {
  const subject = `The link's ${direction}`;
  if (typeof given !== "object") throw new Error(`${subject} is ${given}; give figures, such as { delayMs: 40 }.`);
  const figures = { ...INSTANT };
  const names = Object.keys(figures) as (keyof LinkFigures)[];
  checkKeys(subject, given, names);
  for (const name of names) {
    const value = given[name] ?? 0;
    const { unit, most } = OTHER_RANGES[name] ?? TIME_RANGE;
    if (typeof value !== "number" || !(value >= 0 && value <= most)) {
      const shown = typeof value === "string" ? `"${value}"` : value;
      throw new Error(`${subject}.${name} is ${shown}; give ${unit} from 0 to ${most}.`);
    }
    figures[name] = value;
  }
  if (figures.stallMs > 0 && figures.stallEveryMs <= figures.stallMs) {
    throw new Error(`${subject} stall of ${figures.stallMs} ms would never end; make stallEveryMs longer than it.`);
  }
  if (figures.queueMs > 0 && figures.queueEveryMs < 2 * figures.queueMs) {
    throw new Error(
      `${subject} queue of ${figures.queueMs} ms has no time to swell and drain; make queueEveryMs at least twice it.`,
    );
  }
  if (figures.outageMs > 0 && figures.lossPercent === 0) {
    throw new Error(`${subject} outages would never come; give lossPercent, the share of the time that they fill.`);
  }
  return figures;
}

function checkKeys(subject: string, given: object, known: string[]): void {
  const unknown = Object.keys(given).find((key) => !known.includes(key));
  if (unknown !== undefined) throw new Error(`${subject} has no "${unknown}"; it takes ${known.join(", ")}.`);
}

/** `mix` without the constant that it adds: SplitMix, which `namedRandom` is, steps its own state. */
const scramble = (bits: number) => mix(0, bits - 0x7f4a7c15);

/** Numbers from 0 up to 1 that depend only on the seed and the stream's name. */
export function namedRandom(seed: number | string, stream: string): () => number {
  let state = 0;
  for (const character of `${seed}/${stream}`) state = scramble(state + character.charCodeAt(0));
  return () => scramble((state = (state + 0x9e3779b9) | 0)) / 2 ** 32;
}

/** One TCP connection over a link. None of its messages goes missing, and their order is kept. */
export class TcpStream {
  /** Made when the link first loses packets. Until then a message's arrival is known as it is sent. */
  private ends: Record<Direction, TcpEnd> | undefined;

  constructor(
    private readonly lines: Record<Direction, Line>,
    private readonly runAt: RunAt,
  ) {}

  /** Sends a message of `bytes` at `nowMs`. */
  send(direction: Direction, nowMs: number, bytes: number, onArrival: OnArrival): void {
    const { up, down } = this.lines;
    if (up.isLossy || down.isLossy || this.ends?.[direction].isIdle === false) {
      this.ends ??= this.connect();
      this.ends[direction].send(nowMs, bytes, onArrival);
    } else onArrival(this.lines[direction].arrivalMs(nowMs, bytes, this));
  }

  /** Stops sending again what was lost. */
  close(): void {
    for (const end of Object.values(this.ends ?? {})) end.close();
    this.ends = undefined;
  }

  private connect(): Record<Direction, TcpEnd> {
    const tripMs = this.lines.up.delayMs + this.lines.down.delayMs;
    const up = new TcpEnd(this.lines.up, this.runAt, tripMs);
    const down = new TcpEnd(this.lines.down, this.runAt, tripMs);
    up.peer = down;
    down.peer = up;
    return { up, down };
  }
}

/** What UDP, DTLS and SCTP put round a datagram, beyond the headers of TCP that the line counts. */
export const DATAGRAM_BYTES = 41;
/** ICE, DTLS and SCTP take this many one-way trips to open a channel. A lost one is sent again after a second. */
export const HANDSHAKE_FLIGHTS = 10;
export const RETRY_MS = 1000;

/** Says when each message of one client arrives. All of its connections share the link's stalls, outages and speed. */
export class LinkModel {
  private readonly lines: Record<Direction, Line>;
  private readonly main: TcpStream;

  constructor(
    link: Link,
    seed: number | string,
    private readonly runAt: RunAt,
  ) {
    // Both directions share one phase, so that stalls of the same period are one outage.
    const phase = namedRandom(seed, "phase")();
    this.lines = { up: new Line(phase, namedRandom(seed, "up")), down: new Line(phase, namedRandom(seed, "down")) };
    this.main = this.openStream();
    this.setLink(link);
  }

  /** Applies to what is sent from now on. */
  setLink(link: Link): void {
    const { up, down } = resolveLink(link);
    this.lines.up.setFigures(up);
    this.lines.down.setFigures(down);
  }

  /** Holds back what is sent from now until `endMs`. */
  stallUntil(direction: Direction, endMs: number): void {
    this.lines[direction].stallUntil(endMs);
  }

  /** Forgets a broken connection's messages and stalls, which hold up nothing on the next one. */
  reset(): void {
    for (const line of Object.values(this.lines)) line.clear();
    this.main.close();
  }

  /** Sends a message of `bytes` at `nowMs`, on the client's main connection. */
  send(direction: Direction, nowMs: number, bytes: number, onArrival: OnArrival): void {
    this.main.send(direction, nowMs, bytes, onArrival);
  }

  /** One more connection, whose losses hold up only itself. */
  openStream(): TcpStream {
    return new TcpStream(this.lines, this.runAt);
  }

  /** When a datagram arrives, or undefined if it is lost. */
  datagramMs(direction: Direction, nowMs: number, bytes: number): number | undefined {
    const line = this.lines[direction];
    return line.loses(nowMs) ? undefined : line.arrivalMs(nowMs, bytes, {});
  }
}
