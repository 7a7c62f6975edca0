import { links } from "colyseus-netcode/testing";
import { mapValues, median, quantile } from "../measure.js";
import { atMost, type Row, report, row } from "../report.js";
import { age, bestDelayMs, error, frozen, merge, of, type Plays, percent, playSeeds, SEEDS } from "./figures.js";
import type { Play, Scenario } from "./play.js";
import { waitingPercent } from "./rollback-waits.js";
import { ours, peer } from "./sides.js";

/** The default `maxRewindMs`. */
const CAP_MS = 500;
const SECONDS = 60;
const HELD_MS = 220;

const TARGETS = {
  weak: { inexact: 0.5, frozen: 0.5, ageMs: 70 },
  poor: { inexact: 1, frozen: 3.5, lateMs: 200 },
  patchy: { inexact: 1, frozen: 5 },
};
const DATAGRAM_TARGETS = {
  weak: { inexact: 0.5, frozen: 0.2, ageMs: 65 },
  poor: { inexact: 0.5, frozen: 1.5, lateMs: 70 },
  patchy: { inexact: 1, frozen: 2.5 },
};

/** The range's own messages, with their headers, fill about nine tenths of this. */
const NARROW_KBIT = 18;

/** One packet more or less changes which are lost, and a single seed's age with it, by about 10 ms. */
const MANY_SEEDS = Array.from({ length: 48 }, (_, index) => index + 1);

const both = (figures) => ({ up: figures, down: figures });

const BAD_LINKS: Record<string, Scenario> = {
  ...Object.fromEntries(["wifi", "lossy", "congested"].map((link) => [link, { link }])),
  "30 ping, 80 ms stalls every 520": { link: both({ delayMs: 15, stallMs: 80, stallEveryMs: 520 }) },
  "ping swinging from 200 to 260": { link: both({ delayMs: 100, queueMs: 30, queueEveryMs: 4000 }) },
  "280 ping": { link: both({ delayMs: 140 }) },
  "220 ping with a spike to 270": {
    link: both({ delayMs: 110 }),
    meddle(player) {
      setTimeout(() => player.setLink(both({ delayMs: 135 })), 8000);
      setTimeout(() => player.setLink(both({ delayMs: 110 })), 9500);
    },
  },
};

/** What a script in the page can do to its own WebSocket, with no idea what the bytes mean. */
const PAGE_SCRIPTS: Record<string, Scenario["meddle"]> = {
  "all that arrives"({ room }) {
    const { events } = room.connection.transport;
    const { onmessage } = events;
    events.onmessage = (event) => setTimeout(onmessage, HELD_MS, event);
  },
  "all that it sends"({ room }) {
    const { ws } = room.connection.transport;
    const { send } = ws;
    ws.send = (bytes) => setTimeout(send, HELD_MS, new Uint8Array(bytes));
  },
};

const offBy = (mm: number) => {
  return ({ shots, refused }: Play) =>
    (100 * (refused + shots.filter(({ errorMm }) => errorMm > mm).length)) / (refused + shots.length);
};

const lateness = (link: string) => {
  return ({ shots }: Play) =>
    quantile(
      shots.map(({ tookMs }) => tookMs - links[link].up.delayMs),
      0.99,
    );
};

const judge = (limit: number | undefined, figures: Row) => (limit === undefined ? figures : atMost(limit, figures));

/** The rows that have targets. Those are judged on the side that is called "ours". */
function judged(link: string, name: string, plays: Plays, target): Row[] {
  return [
    judge(target.inexact, of(`Shots not exact, ${name}`, "%", plays, offBy(0))),
    judge(target.frozen, of(`Frozen frames, ${name}`, "%", plays, frozen)),
    judge(target.ageMs, of(`Picture age beyond the downlink, ${name}`, "ms", plays, age(link))),
    judge(target.lateMs, of(`A shot's lateness at p99, ${name}`, "ms", plays, lateness(link))),
    of(
      `Payload in both directions, ${name}`,
      "kB/s",
      plays,
      ({ traffic }) => traffic.bytes / SEEDS.length / SECONDS / 1000,
    ),
  ];
}

const laneOpen = ({ frames }: Play) => percent(frames, ({ hasLane }) => hasLane);

/** Returns our plays, which the fairness table uses again. */
async function realNetworks(): Promise<Plays> {
  const rows: Row[] = [];
  const datagramRows: Row[] = [];
  const delays: string[] = [];
  const ourPlays: Plays = {};
  for (const [link, target] of Object.entries(TARGETS)) {
    const scenario = { link, seconds: SECONDS, mayRefuse: true };
    const delayMs = await bestDelayMs(scenario);
    const plays = {
      ours: await playSeeds(ours, scenario),
      "one lane": await playSeeds(ours, { ...scenario, lane: "none" }),
      peer: await playSeeds(peer, scenario),
      "peer, tuned": await playSeeds(peer, { ...scenario, delayMs, peerCapMs: 2 * CAP_MS }),
    };
    const withDatagrams = await playSeeds(ours, { ...scenario, lane: "datagrams" });
    ourPlays[link] = plays.ours;
    ourPlays[`${link}, one lane`] = plays["one lane"];
    ourPlays[`${link}, datagrams`] = withDatagrams;
    delays.push(`${link} ${delayMs} ms`);
    rows.push(
      ...judged(link, link, plays, target),
      of(`Shots off by over 10 cm, ${link}`, "%", plays, offBy(100)),
      of(`Error at p99, ${link}`, "mm", plays, error(0.99)),
      of(`Time with a second lane, ${link}`, "%", { ours: plays.ours }, laneOpen),
    );
    datagramRows.push(...judged(link, `${link}, with datagrams`, { ours: withDatagrams }, DATAGRAM_TARGETS[link]));
  }
  const oneLane = { ours: ourPlays["weak, one lane"] };
  rows.push(atMost(TARGETS.weak.inexact, of("Shots not exact, weak, with one lane", "%", oneLane, offBy(0))));

  const waits = { ours: await waitingPercent("websocket"), "one lane": await waitingPercent("none") };
  const fifth = Number((waits["one lane"] / 5).toPrecision(3));
  const waiting = "Rollback frames that wait at the prediction limit, weak";
  rows.push(atMost(fifth, row(waiting, "%", waits)));
  datagramRows.push(atMost(fifth, row(`${waiting}, with datagrams`, "%", { ours: await waitingPercent("datagrams") })));

  report("Real networks", rows, [
    "weak is 80 ms ping and 2% loss, poor 150 ms and 5%, and patchy 80 ms with outages of 80 ms, 3% of the time.",
    `Each has ${SEEDS.length} seeds of ${SECONDS} s, and ${ourPlays.weak.shots.length} shots. A refused shot counts as not exact.`,
    "Lateness is the time from the click to the test, beyond the uplink's delay.",
    `"peer, tuned" has twice the rewind cap, and the shortest delay that keeps it about as smooth as it gets: ${delays.join(", ")}.`,
    '"one lane" is ours with secondLane: false. The rollback target is a fifth of its figure.',
  ]);
  report("Real networks, with datagrams", datagramRows);
  return ourPlays;
}

/** Links on which a second lane cannot help, so must not cost. */
async function needlessLanes(): Promise<void> {
  const compare = async (link: Scenario["link"], seeds = SEEDS) => ({
    ours: await playSeeds(ours, { link, seconds: SECONDS, mayRefuse: true }, seeds),
    datagrams: await playSeeds(ours, { link, seconds: SECONDS, mayRefuse: true, lane: "datagrams" }, seeds),
    "one lane": await playSeeds(ours, { link, seconds: SECONDS, mayRefuse: true, lane: "none" }, seeds),
  });
  const rows: Row[] = [];
  for (const link of ["broadband", "mobile"]) {
    const plays = await compare(link);
    const extraBytes = ({ traffic }: Play) => traffic.bytes - plays["one lane"].traffic.bytes;
    rows.push(
      atMost(0, of(`Extra bytes with no loss, ${link}`, "B", plays, extraBytes)),
      atMost(
        0,
        of(`Extra sockets with no loss, ${link}`, "", plays, ({ traffic }) => traffic.sockets),
      ),
    );
  }
  for (const lossPercent of [0, 2]) {
    const up = { delayMs: 40, lossPercent };
    const seeds = lossPercent ? MANY_SEEDS : SEEDS;
    const plays = await compare({ up, down: { ...up, rateKbit: NARROW_KBIT } }, seeds);
    const name = `on a nearly full line, ${lossPercent}% loss`;
    const extraAge = (play: Play) => Math.round(age("weak")(play) - age("weak")(plays["one lane"]));
    rows.push(
      of(`Picture age ${name}`, "ms", plays, age("weak")),
      atMost(0, of(`The same, beyond one lane's, ${lossPercent}% loss`, "ms", plays, extraAge)),
      of(`Lanes tried in a play ${name}`, "", plays, ({ traffic }) => traffic.sockets / seeds.length),
    );
  }
  report("Where a second lane cannot help", rows, [
    `The nearly full line has 80 ms ping, and ${NARROW_KBIT} kbit/s down. With loss it has ${MANY_SEEDS.length} seeds.`,
  ]);
}

async function fairness(honest: Plays): Promise<void> {
  for (const [name, scenario] of Object.entries(BAD_LINKS)) {
    honest[name] = await playSeeds(ours, { ...scenario, mayRefuse: true });
  }
  const withinCap = ({ shots }: Play) => shots.filter(({ viewAgeMs }) => viewAgeMs <= CAP_MS);
  const harmed = (play: Play) => play.refused + withinCap(play).filter(({ errorMm }) => errorMm > 0).length;
  const all = merge(Object.values(honest));
  const rows = [atMost(0, row("Honest shots changed or refused, view within the cap", "", { ours: harmed(all) }))];

  for (const [what, meddle] of Object.entries(PAGE_SCRIPTS)) {
    const scenario = { link: both({ delayMs: 10 }), meddle };
    const plays = { ours: await playSeeds(ours, scenario), peer: await playSeeds(peer, scenario) };
    const rewinds = ({ shots }: Play) => shots.map(({ rewindMs }) => rewindMs);
    const name = `Rewind for a 20 ms client whose page delays ${what}`;
    rows.push(
      atMost(
        170,
        of(`${name}, median`, "ms", plays, (play) => median(rewinds(play))),
      ),
      of(`${name}, worst`, "ms", plays, (play) => Math.max(...rewinds(play))),
    );
  }
  const counts = Object.entries(mapValues(honest, harmed)).map(([name, count]) => `${name}: ${count}`);
  report("Fairness", rows, [
    `Of ${withinCap(all).length} honest shots. By link: ${counts.join("; ")}.`,
    `The page delays by ${HELD_MS} ms, from the moment that it has joined.`,
  ]);
}

/** Honest players on links that lose packets, and cheats who fake such links, in virtual time. */
export default async function benchNetworks() {
  const plays = await realNetworks();
  await needlessLanes();
  await fairness(plays);
}
