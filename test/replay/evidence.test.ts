import { angle, axis, button, choice, defineNetcode, integer, range, sphere, track } from "colyseus-netcode";
import { openReplay, readReplay } from "colyseus-netcode/replay";
import { expect, test } from "vitest";
import { copyEntities, defineRange, fireAtTarget, fireEvery } from "../support/range.js";
import { finish, fixture, recordedRange, unpack } from "./support.js";

test("a file gives each input as the room's step got it, with no definition", async () => {
  const { sim, room, join } = await recordedRange({
    game: defineRange({
      input: {
        forward: axis(),
        strafe: axis(),
        yaw: angle(),
        heading: angle({ degrees: true }),
        pitch: range(-1.5, 1.5),
        tile: integer(-3, 900),
        weapon: choice(["rifle", "rocket", 7]),
        jump: button(),
        crouch: button(),
      },
    }),
  });
  const applied = [];
  room.netcode.onInput(({ sessionId }, input) => applied.push({ player: sessionId, input }));
  const players = [await join(), await join()];
  for (const [i, player] of players.entries()) {
    player.onFrame = (nowMs) => {
      const wave = Math.sin(nowMs / 90 + i);
      const weapon = wave > 0 ? "rocket" : 7;
      player.input = { forward: wave, yaw: 4 * wave, heading: 200 * wave, pitch: wave, tile: 900 * wave, weapon };
      player.input.crouch = wave > 0.5;
    };
  }
  sim.advance(7000);
  const replay = readReplay(await finish(room));
  const inputs = [...replay.inputs()];
  expect(inputs.length).toBeGreaterThan(400);
  expect(inputs.map(({ player, input }) => ({ player, input }))).toEqual(applied);
  expect([...replay.inputs(4000, 5000)]).toEqual(inputs.filter(({ timeMs }) => timeMs >= 4000 && timeMs <= 5000));
});

test("the last name stands, cut to 64 characters", async () => {
  const { sim, room, join } = await recordedRange({ setup: ({ netcode }) => netcode.recording.name("bot", "Rusty") });
  const { id } = await join();
  for (const name of ["Ada", "x".repeat(100)]) room.netcode.recording.name(id, name);
  expect(() => room.netcode.recording.name(id, { evil: 1 })).toThrow("give an id and a text");
  sim.advance(500);
  const { names, info } = readReplay(await finish(room));
  expect([Object.fromEntries(names), info.players]).toEqual([{ bot: "Rusty", [id]: "x".repeat(64) }, [id]]);
});

test("a later definition opens the file, and each shot has the hitboxes that judged it", async () => {
  const { sim, room, join } = await recordedRange();
  const ada = await join({ link: "mobile" });
  sim.advance(2000);
  fireEvery(ada, 40);
  sim.advance(3000);
  const later = defineNetcode({
    entities: {
      drones: track((state) => state.drones, { position: ["x", "y", "z"] }),
      targets: track((state) => state.targets, {
        position: ["x", "y", "z"],
        fields: { armour: "linear", team: "hold", hp: "hold" },
        hitboxes: { head: sphere({ at: [0, 3, 0], radius: 1 }) },
      }),
    },
  });
  const player = openReplay(await finish(room), later);
  expect(player.missing).toEqual(["drones", "targets.armour", "targets.team"]);
  expect(player.entities.drones.size).toBe(0);
  const shots = [...player.shots()];
  expect(shots.length).toBeGreaterThan(2);
  shots.forEach((shot, i) => {
    player.inspect(shot);
    const drawn = ada.fired[i].targets.target;
    expect(player.entities.targets.get("target")).toEqual({ ...drawn, armour: 0 });
    expect(shot.hitboxes.map(({ name }) => name)).toEqual(["head", "body"]);
    const at = [drawn.x, drawn.y + 1.65, drawn.z].map((value) => expect.closeTo(value, 5));
    expect(shot.hitboxes[0]).toMatchObject({ kind: "sphere", radius: 0.15, at });
  });
});

test("a type that is unchanged keeps its values though the types around it have moved", async () => {
  const { sim, room, join } = await recordedRange();
  const ada = await join();
  sim.advance(1500);
  fireAtTarget(ada);
  sim.advance(500);
  const file = await finish(room);
  const shape = { position: ["x", "y", "z"], rotation: { yaw: "yaw" }, fields: { hp: "hold", vx: "hold" } };
  const player = openReplay(file, defineNetcode({ entities: { targets: track((state) => state.targets, shape) } }));
  player.inspect([...player.shots()][0]);
  expect([player.missing, copyEntities(player.entities, ada.id)]).toEqual([[], ada.fired[0]]);
  const other = defineNetcode({ entities: { cars: track((state) => state.cars, shape) } });
  expect(() => openReplay(file, other)).toThrow(expect.objectContaining({ fault: "other-game" }));
});

test("a damaged file says how much of it can be read, and that much plays", () => {
  const file = fixture("state-1.cnreplay");
  const { offset } = unpack(file).findLast(({ kind }) => kind === "F");
  file[offset + 40] ^= 1;
  expect(() => readReplay(file)).toThrow(expect.objectContaining({ fault: "damaged", readableBytes: offset }));
  const player = openReplay(file.subarray(0, offset));
  expect([player.replay.info.complete, player.durationMs > 1000]).toEqual([false, true]);
  file[50] ^= 1;
  expect(() => readReplay(file)).toThrow(expect.objectContaining({ fault: "damaged", readableBytes: undefined }));
});
