import { connectKillCam } from "colyseus-netcode/client";
import { openReplay, readReplay } from "colyseus-netcode/replay";
import { expect, test } from "vitest";
import { seededRandom } from "../../src/base/hash.js";
import { RecordingBudget } from "../../src/replay/record/budget.js";
import { hostOf } from "../support/internals.js";
import { fireAtTarget, simulateRange } from "../support/range.js";
import { finish, fixture, recordedRange } from "./support.js";

const KIB = 1024;
const random = seededRandom(3);
const noise = (length) =>
  Buffer.from(Array.from({ length }, () => 256 * random()))
    .toString("base64")
    .slice(0, length);
const atSky = (extra = {}) => ({ origin: [random(), 1.6, random()], direction: [random(), 9, random()], ...extra });
const shotgun = (room) =>
  room.netcode.onAction("spray", (_, shot, seen) => seen.confirmShotgun(shot, { pellets: 12, halfAngle: 0.1 }));

function repeat(player, perSecond, act) {
  let owed = 0;
  player.onFrame = () => {
    for (owed += perSecond / 60; owed >= 1; owed--) act();
  };
}

async function recorded() {
  const range = await recordedRange({ setup: shotgun });
  const problems = [];
  // A slow disk is the machine's doing.
  range.room.netcode.recording.on(
    "problem",
    ({ fault, message }) => fault === "slow" || problems.push({ fault, message }),
  );
  return { ...range, problems };
}

test.each([
  ["padded shots", "fire", 1, () => atSky({ pad: noise(1750) })],
  ["pellets", "spray", 12, atSky],
])(
  "a flood of %s is cut to its budget, the file says so, and the other player is whole",
  async (_, name, pellets, shot) => {
    const { sim, room, join, problems } = await recorded();
    const [flooder, honest] = [await join(), await join()];
    sim.advance(500);
    let sent = 0;
    repeat(flooder, 230, () => {
      sent++;
      flooder.net.send(name, shot());
    });
    repeat(honest, 20, () => fireAtTarget(honest));
    const seconds = 10;
    sim.advance(1000 * seconds);
    honest.onFrame = () => {};
    fireAtTarget(flooder);
    sim.advance(50);
    flooder.onFrame = () => {};
    sim.advance(500);

    const replay = readReplay(await finish(room));
    const by = (entries, { id }) => [...entries].filter(({ shooter }) => shooter === id);
    const lost = (what) =>
      by(replay.losses(), flooder).reduce((sum, loss) => sum + (loss.what === what ? loss.count : 0), 0);
    expect(replay.info.bytes).toBeLessThan(seconds * 36 * KIB);
    expect(problems).toEqual([{ fault: "budget", message: expect.stringContaining(flooder.id) }]);
    expect([replay.info.complete, replay.info.counts.losses > 0]).toEqual([true, true]);
    expect(by(replay.actions(), flooder).length + lost("actions")).toBe(sent + 1);
    expect(by(replay.shots(), flooder).length + lost("shots")).toBe(sent * pellets + 1);
    expect(by(replay.shots(), flooder).filter(({ id, hit }) => hit && id === "target")).toHaveLength(1);
    expect(by(replay.losses(), honest)).toEqual([]);
    expect(by(replay.shots(), honest)).toHaveLength(honest.fired.length);
    expect(by(replay.actions(), honest).map(({ payload }) => payload.index)).toEqual(honest.fired.map((_, i) => i));
  },
);

test.each([
  ["20 shots a second of 12 pellets", 20, "spray", atSky],
  ["60 shots a second", 60, "fire", atSky],
  ["10 actions a second of the largest size", 10, "fire", () => atSky({ pad: noise(1750) })],
])("%s are recorded whole", async (_, perSecond, name, shot) => {
  const { sim, room, join, problems } = await recorded();
  const player = await join();
  repeat(player, perSecond, () => player.net.send(name, shot()));
  sim.advance(20_000);
  expect([problems, readReplay(await finish(room)).info.counts.losses]).toEqual([[], 0]);
});

test("clients that have gone over their budgets share 32 MiB of a file, which costs no other client anything", () => {
  const budget = new RecordingBudget(() => {});
  const [flooders, honest] = [[{}, {}, {}], {}];
  let [flooded, refused] = [0, 0];
  for (let ms = 0; ms < 1_800_000; ms += 50) {
    for (const flooder of flooders) if (budget.spend(flooder, ms, false, () => 2000)) flooded += 2000;
    if (!budget.spend(honest, ms, false, () => 1000)) refused++;
  }
  expect([Math.floor(flooded / KIB / KIB), refused]).toEqual([32, 0]);
  expect(budget.spend(flooders[0], 1_800_000, true, () => 64)).toBe(true);
});

test("endless joins leave room for markers, and the file says that its list of players is not whole", async () => {
  const { sim, room, problems } = await recorded();
  const { recording } = room.netcode;
  for (let i = 0; i < 4000; i++) recording.file.notePlayer(`${i}`.padEnd(10_000));
  recording.mark("kill");
  sim.advance(100);
  const replay = readReplay(await finish(room));
  expect([replay.info.players.length < 420, replay.markers.length]).toEqual([true, 1]);
  expect([problems, [...replay.losses()]]).toMatchObject([[{ fault: "budget" }], [{ what: "players" }]]);
});

test("a file stops while it can still be opened, and says so", async () => {
  const { sim, room, problems } = await recorded();
  sim.advance(1000);
  room.netcode.recording.file.sink.writtenBytes += 1920 * KIB * KIB;
  sim.advance(6000);
  const { replay } = openReplay(await finish(room));
  expect([problems, [...replay.losses()]]).toMatchObject([[{ fault: "overflow" }], [{ what: "everything" }]]);
  expect(replay.info.durationMs).toBeLessThan(3100);
});

test("a file from before there were budgets has no losses", () => {
  expect([...readReplay(fixture("state-1.cnreplay")).losses()]).toEqual([]);
});

test("a flood of verdicts takes bounded memory, and no shot from another's kill cam", async () => {
  const setup = (room) =>
    room.netcode.onAction("spray", (_, shot, seen) => seen.confirmShotgun(shot, { pellets: 100, halfAngle: 0.1 }));
  const { sim, room, join } = await simulateRange({ setup });
  const [flooder, killer, victim] = [await join(), await join(), await join()];
  let shots;
  connectKillCam(victim.net).on("start", (clip) => (shots = [...clip.shots()]));
  sim.advance(1500);
  killer.net.send("fire", atSky());
  sim.advance(50);
  for (let i = 0; i < 100; i++) flooder.net.send("spray", atSky());
  sim.advance(100);
  expect(room.netcode.stats().verdicts.missed).toBe(10_001);
  expect(hostOf(room).addOns.logViews().shotsOf(flooder.id).length).toBeLessThanOrEqual(512);
  room.netcode.killCam(victim.id, killer.id);
  sim.advance(1000);
  expect(shots).toHaveLength(1);
});
