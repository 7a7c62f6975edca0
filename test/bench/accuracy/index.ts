import { mapValues, median } from "../measure.js";
import { atMost, report, row } from "../report.js";
import {
  age,
  bestDelayMs,
  error,
  frozen,
  merge,
  of,
  offSpeed,
  type Plays,
  percent,
  playSeeds,
  SEEDS,
} from "./figures.js";
import { backlogAfterStall, type Scenario, speedOfCheat } from "./play.js";
import { geckos, ours, peer } from "./sides.js";

const STEADY = ["clean", "broadband", "mobile", "lopsided"];
const LINKS = [...STEADY, "lossy"];
const AGE_TARGETS_MS = { clean: 65, broadband: 70, mobile: 90 };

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
  for (const link of LINKS) {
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
      ...LINKS.map((link) => {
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
      `Each link has ${SEEDS.length} seeds of 24 s, and ${on.clean.ours.shots.length} shots.`,
      '"peer" has its default delay of 100 ms, and applies all waiting inputs each tick.',
      '"peer, tuned" has the shortest delay that keeps it about as smooth as it gets, and in the input rows takes one a tick.',
      `Its delays: ${Object.entries(delays)
        .map(([link, ms]) => `${link} ${ms} ms`)
        .join(", ")}.`,
      "The peer's shot rides on its next input. Ours and geckos's leave at the click. No side marks its teleports.",
    ],
  );
}
