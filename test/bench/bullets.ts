// Slow bullets at a dodging target, as the shooter and the victim see them.
import { seededRandom } from "../../src/base/hash.js";
import { BULLET, dodger, playBullets, RUN, speedErrorOf, WALL_Y, watch } from "../support/bullets.js";
import { ping } from "../support/range.js";
import { Predict, Room, schemaOf, simulate } from "./colyseus.js";
import { atMost, report, row } from "./report.js";

const SHOTS = 300;
/** Nearer to touching than this, a screen shows neither a hit nor a miss. */
const GRAZE = 0.01;
/** A victim draws their own body at every tick, and the server has it at every frame. */
const VICTIMS_GRAZE = 0.1;
const PEER_SMOOTHING_MS = [0, 50, 150, 500];

const colyseus = { Room, defineSchema: schemaOf, simulate: (RoomClass, { seed }) => simulate(RoomClass, seed) };

function fly(bullet, dt) {
  bullet.x += bullet.vx * dt;
  bullet.y += bullet.vy * dt;
}

/** The peer's `spawns` with its measured lead, and a swept test of each tick against the shooter's rewound view. */
async function playPeer(link, smoothMs) {
  const Body = schemaOf({ x: "float32", y: "float32", vx: "float32", vy: "float32", bornMs: "float64", n: "uint16" });
  const State = schemaOf({ players: { map: Body }, targets: { map: Body }, bullets: { map: Body } });
  const Input = schemaOf({ shot: "uint16", vx: "float32", vy: "float32" });
  const log = [];
  class Duel extends Room {
    inputs = this.defineInput(Input);
    onCreate() {
      const { players, targets, bullets } = (this.state = new State());
      const target = targets.set("target", new Body({ y: 10 })).get("target");
      const rewind = this.allowRewindState();
      rewind.attachAll(targets, { fields: ["x", "y"] });
      const dodge = dodger(1);
      this.setFixedTimestep(({ dt }) => {
        for (const id of players.keys()) {
          for (const bullet of bullets.values()) fly(bullet, dt);
          for (const { shot: n, vx, vy } of this.inputs.get(id)) {
            if (n) bullets.set(`${n}`, new Body({ n, vx, vy, bornMs: this.clock.elapsedTime }));
          }
          const seen = rewind.lastSeenBy(id).read(target, ["x", "y"]);
          for (const [key, bullet] of [...bullets]) {
            const shot = log[bullet.n - 1];
            watch(shot.server, bullet, seen);
            shot.verdict = { hit: shot.server.gap <= 0 };
            if (shot.verdict.hit || bullet.y > WALL_Y) bullets.delete(key);
          }
        }
        target.x += dodge(performance.now(), target.x) * RUN * dt;
      }, 60);
    }
    onJoin({ sessionId }) {
      this.state.players.set(sessionId, new Body());
    }
  }

  const sim = await simulate(Duel);
  const { room } = await sim.join({ link });
  await sim.advanceAsync(1000);
  const predict = Predict.get(room, { mode: "lerp", delay: 100 });
  const input = room.input({ type: Input, mode: "reliable" });
  predict.attachAll("targets", { mode: "lerp", fields: ["x", "y"] });
  predict.reconciler(room.state.players.get(room.sessionId), { input, fields: ["x"], step() {} });
  const spawns = predict.spawns("bullets", {
    correlate: (local, server) => local.n === server.n,
    spawnTime: ({ bornMs }) => bornMs,
    step: fly,
    smoothMs,
    fields: ["x", "y"],
  });
  const random = seededRandom(~1);
  let fireAtMs = sim.nowMs + 3000;
  sim.everyFrame((nowMs) => {
    const due = predict.tick(nowMs);
    const target = predict.read(room.state.targets.get("target"), ["x", "y"]);
    for (let i = 0; i < due; i++) {
      input.data.shot = 0;
      if (nowMs >= fireAtMs && log.length < SHOTS) {
        fireAtMs = nowMs + 150 + 100 * random();
        const across = target.x / 2 + 2 * random() - 1;
        const [vx, vy] = [across, 10].map((part) => (part * BULLET.speed) / Math.hypot(across, 10));
        const n = log.push({ path: [], shooter: { gap: Infinity }, server: { gap: Infinity } });
        Object.assign(input.data, { shot: n, vx, vy });
        spawns.spawn({ x: 0, y: 0, vx, vy, n });
      }
      input.send();
    }
    for (const entry of spawns.entries()) {
      const shot = log[(entry.server ?? entry.local).n - 1];
      const [x, y] = [spawns.value(entry, "x"), spawns.value(entry, "y")];
      shot.path.push([x, y]);
      watch(shot.shooter, { x, y }, target);
    }
  });
  sim.advance(3000 + 260 * SHOTS + 2500);
  await sim.dispose();
  return log;
}

const wrongOn = (screen, graze) => (log) =>
  log.filter((shot) => (shot.verdict.hit ? shot[screen].gap > graze : shot[screen].gap < -graze)).length;

/** The median, over shots, of each one's worst render frame. */
const lurch = (log) => 100 * log.map(({ path }) => speedErrorOf(path)).sort((a, b) => a - b)[log.length >> 1];

export default async function run() {
  const play = async (link, favour) => (await playBullets(colyseus, { link, shots: SHOTS, flight: { favour } })).log;
  const rows = [];
  for (const [name, link] of [
    ["100 ms", ping(100)],
    ["mobile", "mobile"],
  ]) {
    const ours = await play(link, "shooter");
    const peers = [];
    for (const smoothMs of PEER_SMOOTHING_MS) peers.push(await playPeer(link, smoothMs));
    const both = (measure) => ({ ours: measure(ours), peer: Math.min(...peers.map(measure)) });
    rows.push(
      atMost(
        0,
        row(
          `Verdicts that disagree with the shooter's drawn bullet, ${name}`,
          `of ${SHOTS}`,
          both(wrongOn("shooter", GRAZE)),
        ),
      ),
      row(`A bullet's worst error of speed, ${name}`, "%", both(lurch)),
    );
  }
  for (const favour of ["shooter", "victim"]) {
    const log = await play(ping(150), favour);
    const hits = log.filter(({ verdict }) => verdict.hit);
    rows.push(
      row(`Hits that the victim saw miss, 150 ms, favouring the ${favour}`, "%", {
        ours: (100 * wrongOn("victim", VICTIMS_GRAZE)(hits)) / hits.length,
      }),
      row(`Verdicts that the shooter saw otherwise, 150 ms, favouring the ${favour}`, "%", {
        ours: (100 * wrongOn("shooter", GRAZE)(log)) / SHOTS,
      }),
    );
  }
  for (const [name, link] of [
    ["100 ms", ping(100)],
    ["mobile", "mobile"],
  ]) {
    const { log } = await playBullets(colyseus, { link, shots: SHOTS, shared: true });
    const ours = log.filter(({ verdict, projectile }) => verdict.hit !== !!projectile.hit).length;
    rows.push(
      row(`Verdicts that disagree with the drawn bullet if the target is shared, ${name}`, `of ${SHOTS}`, { ours }),
    );
  }
  report("Bullets", rows, [
    `Bullets at ${BULLET.speed} m/s, and a target 10 m away that dodges at ${RUN} m/s. Both screens are judged by the positions that they drew.`,
    `A pass within ${100 * GRAZE} cm of touching counts either way, and ${100 * VICTIMS_GRAZE} cm for the victim.`,
    `The peer has its best figure in each row, of a smoothMs of ${PEER_SMOOTHING_MS.join(", ")}.`,
  ]);
}
