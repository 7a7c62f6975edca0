// Plays a scenario over several seeds, and turns the plays into figures.
import { links } from "colyseus-netcode/testing";
import { mapValues, mean, quantile } from "../measure.js";
import { row } from "../report.js";
import { type Play, play, type Scenario } from "./play.js";
import { peer, type Side } from "./sides.js";

export const SEEDS = [1, 2, 3, 4, 5, 6, 7, 8];

export type Plays = Record<string, Play>;

export const percent = <Item>(items: Item[], counts: (item: Item) => boolean) =>
  (100 * items.filter(counts).length) / items.length;
export const frozen = ({ frames }: Play) => percent(frames, ({ speed }) => speed < 0.01);
export const offSpeed = ({ frames }: Play) => percent(frames, ({ speed }) => Math.abs(speed - 1) > 0.25);
export const error = (share: number, kind = "errorMm") => {
  return ({ shots }: Play) =>
    quantile(
      shots.map((shot) => shot[kind]),
      share,
    );
};
export const age = (link: string) => {
  return ({ frames }: Play) => mean(frames.map(({ ageMs }) => ageMs)) - (links[link].down.delayMs ?? 0);
};

export const merge = (plays: Play[]): Play => ({
  frames: plays.flatMap(({ frames }) => frames),
  shots: plays.flatMap(({ shots }) => shots),
  refused: plays.reduce((sum, { refused }) => sum + refused, 0),
  traffic: {
    bytes: plays.reduce((sum, { traffic }) => sum + traffic.bytes, 0),
    sockets: plays.reduce((sum, { traffic }) => sum + traffic.sockets, 0),
  },
});

export async function playSeeds(side: Side, scenario: Scenario, seeds = SEEDS): Promise<Play> {
  const plays = [];
  for (const seed of seeds) plays.push(await play(side, { ...scenario, seed }));
  return merge(plays);
}

/**
 * The shortest delay, in steps of 5 ms, at which the peer freezes at most 0.5% of render frames, and has at most
 * 2% more of them off speed than with a very long delay.
 */
export async function bestDelayMs(scenario: Scenario): Promise<number> {
  const playAt = (steps: number) => playSeeds(peer, { seconds: 6, ...scenario, delayMs: 5 * steps });
  let [tooShort, enough] = [0, 64];
  const limit = offSpeed(await playAt(enough)) + 2;
  while (enough - tooShort > 1) {
    const middle = (tooShort + enough) >> 1;
    const result = await playAt(middle);
    if (frozen(result) <= 0.5 && offSpeed(result) <= limit) enough = middle;
    else tooShort = middle;
  }
  return 5 * enough;
}

/** A row with one figure for each side. */
export const of = (measure: string, unit: string, plays: Plays, figure: (play: Play) => number) =>
  row(measure, unit, mapValues(plays, figure));
