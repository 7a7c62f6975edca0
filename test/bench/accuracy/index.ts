import { links } from "colyseus-netcode/testing";
import { mapValues, mean, median, quantile } from "../measure.js";
import { atMost, report, row } from "../report.js";
import { backlogAfterStall, type Play, play, type Scenario, speedOfCheat } from "./play.js";
import { geckos, ours, peer, type Side } from "./sides.js";

const SEEDS = [1, 2, 3, 4, 5, 6, 7, 8];
const STEADY = ["clean", "broadband", "mobile", "lopsided"];
const AGE_TARGETS_MS = { clean: 65, broadband: 70, mobile: 90 };

type Plays = Record<string, Play>;

const percent = <Item>(items: Item[], counts: (item: Item) => boolean) =>
  (100 * items.filter(counts).length) / items.length;
const frozen = ({ frames }: Play) => percent(frames, ({ speed }) => speed < 0.01);
const offSpeed = ({ frames }: Play) => percent(frames, ({ speed }) => Math.abs(speed - 1) > 0.25);
const error = (share: number, kind = "errorMm") => {
  return ({ shots }: Play) =>
    quantile(
      shots.map((shot) => shot[kind]),
      share,
    );
};
const age = (link: string) => {
  return ({ frames }: Play) => mean(frames.map(({ ageMs }) => ageMs)) - (links[link].down.delayMs ?? 0);
};

const merge = (plays: Play[]): Play => ({
  frames: plays.flatMap(({ frames }) => frames),
  shots: plays.flatMap(({ shots }) => shots),
});

async function playSeeds(side: Side, scenario: Scenario): Promise<Play> {
  const plays = [];
  for (const seed of SEEDS) plays.push(await play(side, { ...scenario, seed }));
  return merge(plays);
}

/**
 * The shortest delay, in steps of 5 ms, at which the peer freezes at most 0.5% of render frames, and has at most
 * 2% more of them off speed than with a very long delay.
 */
async function bestDelayMs(scenario: Scenario): Promise<number> {
  const playAt = (steps: number) => playSeeds(peer, { ...scenario, delayMs: 5 * steps, seconds: 6 });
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

async function playAll(scenario: Scenario, tunedMs?: number): Promise<Plays> {
  return {
    ours: await playSeeds(ours, scenario),
    peer: await playSeeds(peer, scenario),
    ...(tunedMs && { "peer, tuned": await playSeeds(peer, { ...scenario, delayMs: tunedMs }) }),
    ...(!scenario.extrapolate && { geckos: await playSeeds(geckos, scenario) }),
  };
}

async function withInputs(measure: typeof speedOfCheat) {
  const figures = {
    ours: await measure(ours, {}),
    peer: await measure(peer, {}),
    "peer, tuned": await measure(peer, { oneInputATick: true }),
  };
  return mapValues(figures, (figure) => Math.round(figure * 100) / 100 + 0);
}

/** What players see and what the server tests, in virtual time. */
export default async function benchAccuracy() {
  const delays: Record<string, number> = {};
  const on: Record<string, Plays> = {};
  for (const link of Object.keys(links)) {
    delays[link] = await bestDelayMs({ link });
    on[link] = await playAll({ link }, delays[link]);
  }
  const pool = (names: string[]) => mapValues(on.clean, (_, side) => merge(names.map((link) => on[link][side])));
  const steady = pool(STEADY);
  const often = { link: "clean", patchMs: 1000 / 60 };
  const oftenPlays = await playAll(often, await bestDelayMs(often));
  const teleporting = await playAll({ link: "broadband", teleports: true }, delays.broadband);
  const extrapolating = await playAll({ link: "lossy", extrapolate: true });
  const lying = await playAll({ link: { up: { delayMs: 10 }, down: { delayMs: 10 } }, delayMs: 430, seconds: 10 });
  const of = (measure: string, unit: string, plays: Plays, figure: (play: Play) => number) =>
    row(measure, unit, mapValues(plays, figure));

  report(
    "Accuracy and feel",
    [
      atMost(0, of("Error, steady links, median", "mm", steady, error(0.5))),
      atMost(0, of("Error, steady links, worst", "mm", steady, error(1))),
      atMost(0, of("Error, lossy, p99", "mm", on.lossy, error(0.99))),
      atMost(0, of("Error, lossy, worst", "mm", on.lossy, error(1))),
      atMost(0, of("Error, lossy, extrapolating, worst", "mm", { ours: extrapolating.ours }, error(1))),
      atMost(0, of("Error against the screen at the click, median", "mm", steady, error(0.5, "clickErrorMm"))),
      atMost(
        0,
        of("Shots that meet a ghost, one teleport a second", "%", teleporting, ({ shots }) =>
          percent(shots, ({ isGhost }) => isGhost),
        ),
      ),
      ...Object.keys(links).map((link) => {
        const figures = of(`Picture age beyond the downlink, ${link}`, "ms", on[link], age(link));
        return AGE_TARGETS_MS[link] ? atMost(AGE_TARGETS_MS[link], figures) : figures;
      }),
      atMost(30, of("Picture age, clean, 60 patches a second", "ms", oftenPlays, age("clean"))),
      atMost(0.5, of("Frames over 25% off true speed, steady links", "%", steady, offSpeed)),
      of("Frames over 25% off true speed, mobile alone", "%", on.mobile, offSpeed),
      atMost(6, of("Frozen frames, lossy, holding", "%", on.lossy, frozen)),
      atMost(1, of("Frozen frames, lossy, extrapolating", "%", extrapolating, frozen)),
      atMost(1, row("Speed from sending inputs ten times as fast", "×", await withInputs(speedOfCheat))),
      atMost(1, row("Backlog left 2 s after a 300 ms stall", "inputs", await withInputs(backlogAfterStall))),
      atMost(
        150,
        of("Rewind granted to a 20 ms client asking for 450", "ms", lying, ({ shots }) =>
          median(shots.map(({ rewindMs }) => rewindMs)),
        ),
      ),
    ],
    [
      `Each link has ${SEEDS.length} seeds of 24 s, and ${on.clean.ours.shots.length} shots. The rewind cap is 500 ms.`,
      '"peer" has its default delay of 100 ms, and applies all waiting inputs each tick.',
      '"peer, tuned" has the shortest delay that keeps it about as smooth as it gets, and in the input rows takes one a tick.',
      `Its delays: ${Object.entries(delays)
        .map(([link, ms]) => `${link} ${ms} ms`)
        .join(", ")}.`,
      "The peer's shot rides on its next input. Ours and geckos's leave at the click. No side marks its teleports.",
    ],
  );
}
