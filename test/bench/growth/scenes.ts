// Games with one size to turn up. The benchmark times them, and test/system/limits/growth.test.ts counts their work.

import { Writable } from "node:stream";
import { typed } from "colyseus-netcode";
import { connectNetcode, connectRollback } from "colyseus-netcode/client";
import { openReplay, verifyReplay } from "colyseus-netcode/replay";
import { withNetcode, withRollback } from "colyseus-netcode/server";
import { duel, restless } from "../../rollback/fixtures.js";
import { defineRange, rangeRoom, withTarget } from "../../support/range.js";
import { version } from "../../support/versions.js";
import { wanderers } from "../../support/wanderers.js";
import { defineWorld } from "../../support/world.js";

const v = version("0.18");
v.schema.Encoder.BUFFER_SIZE = 256 * 1024;
const tickRate = 20;
const [range, world] = [defineRange({ tickRate }), defineWorld({ tickRate, stream: { tolerance: 0.001 } })];
const fight = duel({ tickRate, commands: { order: typed() } });
const repeat = (count, run) => Array.from({ length: count }, (_, index) => run(index));
const AIM = { origin: [0, 1.6, 0], direction: [0, 0, -1] };

/** A room with clients. `play` runs a second of it, and `bytes` is what its clients have sent and been sent. */
async function open(Room, game, clients = 1) {
  const sim = await v.simulate(Room);
  const connections = [];
  const handles = [];
  for (let i = 0; i < clients; i++) {
    const connection = await sim.join({ options: { index: i } });
    const handle = (game === fight ? connectRollback : connectNetcode)(connection.room, game);
    sim.everyFrame((nowMs) => handle.update(nowMs, { strafe: 0.1 }), { fps: tickRate });
    connections.push(connection);
    handles.push(handle);
  }
  sim.advance(300);
  const bytes = () => connections.reduce((sum, { bytes }) => sum + bytes.up + bytes.down, 0);
  return { sim, room: sim.room, handle: handles[0], bytes, play: () => sim.advance(1000) };
}

const rangeWith = (setup, options = {}) => rangeRoom(v, range, { setup, options });
const fightRoom = (options = {}) => class extends withRollback(v.Room, fight, options) {};

/** Players stand 10 m apart in a line. */
function worldRoom({ mobs, move }, options = {}) {
  const State = v.defineSchema({ round: "uint8" });
  return class extends withNetcode(v.Room, world, options) {
    onCreate() {
      this.setState(Object.assign(new State(), { players: new Map(), mobs }));
      this.netcode.onTick(move);
    }
    onJoin({ sessionId }, { index }) {
      this.state.players.set(sessionId, { x: 10 * index, y: 0, z: 0, yaw: 0 });
    }
  };
}

/** Targets that all move, and of which one in twenty gives way to a new one at each tick. */
function herd(room, count) {
  const { targets } = room.state;
  let born = 0;
  room.netcode.onTick(() => {
    for (const id of [...targets.keys()].slice(0, count / 20)) targets.delete(id);
    while (targets.size < count) room.addTarget(`t${born}`, { x: born++ % count });
    for (const target of targets.values()) target.z -= 0.125;
  });
}

/** Does something so many times at once, at the start of the second. */
const inBurst = (scene, count, run) => ({ ...scene, play: () => repeat(count, () => run(scene)) && scene.play() });

/** Records a match of so many seconds, and then plays the file through. */
async function recordAndPlay(makeRoom, game, seconds, tick, read) {
  const parts = [];
  const stream = new Writable({ write: (bytes, _, done) => parts.push(bytes) && done() });
  const scene = await open(makeRoom({ record: { stream } }), game);
  async function play() {
    repeat(4 * seconds, () => tick(scene) && scene.sim.advance(250));
    await scene.room.netcode.recording.stop();
    const player = openReplay(Buffer.concat(parts), game);
    player.play();
    for (let nowMs = 0; player.playing; nowMs += 50) player.update(nowMs);
    read(player, Buffer.concat(parts));
  }
  return { ...scene, play, bytes: () => Buffer.concat(parts).length };
}

/** By name: the usual size, and a function that opens the scene at any size. */
export const SCENES = {
  "entities in Schema": [
    100,
    (count) =>
      open(
        rangeWith((room) => herd(room, count)),
        range,
      ),
  ],
  "streamed entities": [200, (count) => open(worldRoom(wanderers(count, 100)), world)],
  "clients with an area of interest": [
    12,
    (count) => open(worldRoom(wanderers(0, 1), { interest: { radius: 25 } }), world, count),
  ],
  "actions at once": [
    40,
    async (count) => inBurst(await open(rangeWith(withTarget), range), count, ({ handle }) => handle.send("fire", AIM)),
  ],
  "events at once": [
    500,
    async (count) => inBurst(await open(rangeWith(withTarget), range), count, ({ room }) => room.netcode.emit("e", 1)),
  ],
  "commands at once": [
    50,
    async (count) => inBurst(await open(fightRoom(), fight), count, ({ handle }) => handle.command("order", [1, 2])),
  ],
  "players in a match": [
    20,
    async (count) => {
      const scene = await open(fightRoom(), fight);
      repeat(count, (index) => scene.room.netcode.addBot(`bot${index}`, restless(index % 5)));
      return scene;
    },
  ],
  "seconds of a state-sync replay": [
    6,
    (seconds) =>
      recordAndPlay(
        (options) => rangeWith(withTarget, options),
        range,
        seconds,
        ({ handle }) => handle.send("fire", AIM),
        (player) => [...player.shots()].slice(-1).map((shot) => player.inspect(shot)),
      ),
  ],
  "seconds of a rollback replay": [
    20,
    (seconds) =>
      recordAndPlay(
        fightRoom,
        fight,
        seconds,
        ({ handle }) => handle.command("order", [1, 2]),
        (_, file) => verifyReplay(file, fight),
      ),
  ],
};
