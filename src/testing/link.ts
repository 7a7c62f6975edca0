// The link model that the virtual-time kit and the proxy share. It is pure, so it also runs in a browser.

import { mix } from "../shared/hash.js";

/** One direction of a link. A figure that is left out is 0. */
export interface LinkFigures {
  /** The mean one-way delay. */
  readonly delayMs?: number;
  /** Each message's delay is drawn evenly from `delayMs ± jitterMs`, and is never negative. */
  readonly jitterMs?: number;
  /** How long each stall lasts. What is sent during one leaves when it ends. */
  readonly stallMs?: number;
  /** The time from the start of one stall to the start of the next. */
  readonly stallEveryMs?: number;
}

/** `up` runs from the client to the server, and `down` back. */
export type Direction = "up" | "down";

/** The name of a preset in `links`. */
export type LinkName = "clean" | "broadband" | "mobile" | "lossy" | "lopsided";

/** A preset's name, or figures for each direction. */
export type Link = LinkName | { readonly up?: LinkFigures; readonly down?: LinkFigures };

/** A link with every figure filled in. */
export type FullLink = Readonly<Record<Direction, Required<LinkFigures>>>;

const INSTANT = { delayMs: 0, jitterMs: 0, stallMs: 0, stallEveryMs: 0 };
const MAX_FIGURE_MS = 3_600_000;

function preset(up: LinkFigures, down = up): FullLink {
  return { up: { ...INSTANT, ...up }, down: { ...INSTANT, ...down } };
}

/** The five presets. */
export const links: Readonly<Record<LinkName, FullLink>> = {
  clean: /* @__PURE__ */ preset({}),
  broadband: /* @__PURE__ */ preset({ delayMs: 40, jitterMs: 5 }),
  mobile: /* @__PURE__ */ preset({ delayMs: 75, jitterMs: 20 }),
  lossy: /* @__PURE__ */ preset({ delayMs: 75, stallMs: 200, stallEveryMs: 3000 }),
  lopsided: /* @__PURE__ */ preset({ delayMs: 20 }, { delayMs: 130 }),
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
    if (typeof value !== "number" || !(value >= 0 && value <= MAX_FIGURE_MS)) {
      const shown = typeof value === "string" ? `"${value}"` : value;
      throw new Error(`${subject}.${name} is ${shown}; give a number of milliseconds from 0 to ${MAX_FIGURE_MS}.`);
    }
    figures[name] = value;
  }
  if (figures.stallMs > 0 && figures.stallEveryMs <= figures.stallMs) {
    throw new Error(`${subject} stall of ${figures.stallMs} ms would never end; make stallEveryMs longer than it.`);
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

/** Says when each message of one client arrives. Order is kept, as in TCP. */
export class LinkModel {
  #link: FullLink;
  /** Both directions share one phase, so that stalls of the same period are one outage. */
  readonly #phase: number;
  readonly #lanes: Record<Direction, { random: () => number; lastArrivalMs: number; stalledUntilMs: number }>;

  constructor(link: Link, seed: number | string) {
    const lane = (name: Direction) => ({ random: namedRandom(seed, name), lastArrivalMs: 0, stalledUntilMs: 0 });
    this.#link = resolveLink(link);
    this.#phase = namedRandom(seed, "phase")();
    this.#lanes = { up: lane("up"), down: lane("down") };
  }

  /** Applies to what is sent from now on. */
  setLink(link: Link): void {
    this.#link = resolveLink(link);
  }

  /** Holds back what is sent from now until `endMs`. */
  stallUntil(direction: Direction, endMs: number): void {
    const lane = this.#lanes[direction];
    lane.stalledUntilMs = Math.max(lane.stalledUntilMs, endMs);
  }

  /** Forgets a broken connection's messages and stalls, which hold up nothing on the next one. */
  reset(): void {
    for (const lane of Object.values(this.#lanes)) lane.lastArrivalMs = lane.stalledUntilMs = 0;
  }

  /** The arrival time of a message that is sent at `nowMs`. */
  arrivalMs(direction: Direction, nowMs: number): number {
    const { delayMs, jitterMs, stallMs, stallEveryMs } = this.#link[direction];
    const lane = this.#lanes[direction];
    let departureMs = Math.max(nowMs, lane.stalledUntilMs);
    if (stallMs > 0) {
      const offsetMs = Math.floor(this.#phase * stallEveryMs);
      const latestStartMs = offsetMs + Math.floor((departureMs - offsetMs) / stallEveryMs) * stallEveryMs;
      departureMs = Math.max(departureMs, latestStartMs + stallMs);
    }
    const travelMs = Math.max(0, delayMs + jitterMs * (2 * lane.random() - 1));
    lane.lastArrivalMs = Math.max(lane.lastArrivalMs, departureMs + travelMs);
    return lane.lastArrivalMs;
  }
}
