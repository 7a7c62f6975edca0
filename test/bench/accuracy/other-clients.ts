// Clients without the package in our room, beside the peer's own room.
import { mapValues, median } from "../measure.js";
import { atMost, report, row } from "../report.js";
import { error, merge, of, type Plays, playSeeds, SEEDS } from "./figures.js";
import { play, speedOfCheat } from "./play.js";
import { peer, plainInOurs, predictInOurs, predictInOursByPeer } from "./sides.js";

const STEADY = ["clean", "broadband", "mobile", "lopsided"];

/** Reconciliations that moved the predicted player, in all seeds. */
async function corrections(side, link: string): Promise<number> {
  let count = 0;
  for (const seed of SEEDS) await play(side, { link, seed, seconds: 10, corrected: () => count++ });
  return count;
}

export default async function benchOtherClients() {
  const plain: Record<string, Plays> = {};
  const predicting: Record<string, Plays> = {};
  for (const link of [...STEADY, "lossy"]) {
    plain[link] = { ours: await playSeeds(plainInOurs, { link }) };
    predicting[link] = { ours: await playSeeds(predictInOurs, { link }), peer: await playSeeds(peer, { link }) };
  }
  const steady = mapValues(predicting.clean, (_, side) => merge(STEADY.map((link) => predicting[link][side])));
  const paired = [];
  for (const link of STEADY) paired.push(await playSeeds(predictInOursByPeer, { link }));
  const sameShots = { ours: steady.ours, peer: merge(paired) };
  const beside = async (measure) => ({ ours: await measure(predictInOurs), peer: await measure(peer) });
  const speed = async (side) => Math.round(100 * (await speedOfCheat(side, {}))) / 100;
  const onSteadyLinks = async (side) => {
    let count = 0;
    for (const link of STEADY) count += await corrections(side, link);
    return count;
  };
  const asPeer = (figures) => ({
    ...figures,
    target: "≤ peer",
    met: Math.round(10 * figures.figures.ours) <= Math.round(10 * figures.figures.peer),
  });
  const lying = { link: { up: { delayMs: 10 }, down: { delayMs: 10 } }, delayMs: 430, seconds: 10 };

  report(
    "Clients without the package",
    [
      atMost(200, of("Plain: error, mobile, median", "mm", plain.mobile, error(0.5))),
      of("Plain: error, mobile, p99", "mm", plain.mobile, error(0.99)),
      ...["clean", "broadband", "lossy"].map((link) =>
        of(`Plain: error, ${link}, median`, "mm", plain[link], error(0.5)),
      ),
      atMost(1, row("Plain: speed from sending ten times as fast", "×", { ours: await speed(plainInOurs) })),
      asPeer(of("0.18: error on the same shots, steady links, median", "mm", sameShots, error(0.5))),
      asPeer(of("0.18: error on the same shots, steady links, worst", "mm", sameShots, error(1))),
      of("0.18: error, steady links, median", "mm", steady, error(0.5)),
      of("0.18: error, mobile, median", "mm", predicting.mobile, error(0.5)),
      of("0.18: error, steady links, p99", "mm", steady, error(0.99)),
      of("0.18: error, steady links, worst", "mm", steady, error(1)),
      of("0.18: error, lossy, median", "mm", predicting.lossy, error(0.5)),
      of("0.18: error, lossy, p99", "mm", predicting.lossy, error(0.99)),
      atMost(0, row("0.18: corrections, steady links", "", await beside(onSteadyLinks))),
      row("0.18: corrections, lossy", "", await beside((side) => corrections(side, "lossy"))),
      atMost(1, row("0.18: speed from sending ten times as fast", "×", await beside(speed))),
      of(
        "0.18: rewind granted to a 20 ms client asking for 450",
        "ms",
        await beside((side) => playSeeds(side, lying)),
        ({ shots }) => median(shots.map(({ rewindMs }) => rewindMs)),
      ),
    ],
    [
      `Each link has ${SEEDS.length} seeds of 24 s. Both kinds draw 100 ms behind.`,
      '"ours" and "peer" are the room. The 0.18 client is the same in both.',
      "For the same shots, the peer's rewind runs inside our room, and the two are compared to 0.1 mm.",
      "A correction is a reconciliation that moves the player by over 0.1 mm.",
    ],
  );
}
