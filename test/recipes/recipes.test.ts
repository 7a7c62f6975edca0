import { readFileSync } from "node:fs";
import { box, defineNetcode, track } from "colyseus-netcode";
import { drawnQueries } from "colyseus-netcode/client";
import { withNetcode } from "colyseus-netcode/server";
import * as THREE from "three";
import { expect, test } from "vitest";
import { seededRandom } from "../../src/base/hash.js";
import { from10, openRange } from "../hits/range.js";
import { ping, simulate, simulateRange } from "../support/range.js";
import { version } from "../support/versions.js";
import { loadGlb } from "./gltf.js";
import { meshWalls } from "./mesh-level.js";
import { puppet, skeletonHitboxes } from "./skeleton.js";

test.each(["mesh-level.ts", "skeleton.ts"])("the manual prints %s as it is tested", (file) => {
  const read = (path) => readFileSync(new URL(path, import.meta.url), "utf8");
  expect(read("../../docs/recipes.md")).toContain(read(file));
});

const MATERIALS = ["wood", "steel"];

/** A level of scaled and turned cubes, each given as the options of `box`. */
async function levelOf(boxes) {
  const cube = new THREE.BoxGeometry();
  const { scene } = await loadGlb((accessor) => {
    const attributes = { POSITION: accessor("VEC3", cube.attributes.position.array) };
    const indices = accessor("SCALAR", cube.index.array, Uint16Array);
    return {
      materials: MATERIALS.map((name) => ({ name })),
      meshes: MATERIALS.map((_, material) => ({ primitives: [{ attributes, indices, material }] })),
      nodes: boxes.map(({ at, size, rotation, material, isMirrored }) => ({
        mesh: MATERIALS.indexOf(material),
        translation: at,
        scale: isMirrored ? [-size[0], size[1], size[2]] : size,
        rotation,
      })),
      scenes: [{ nodes: boxes.map((_, i) => i) }],
    };
  });
  return meshWalls(scene);
}

test("a mesh level stops and slows shots as the same level of solids does", async () => {
  const random = seededRandom(7);
  const within = (half) => (2 * random() - 1) * half;
  const boxes = Array.from({ length: 30 }, (_, i) => ({
    at: [within(3), within(3), within(6)],
    size: [2 + within(1), 2 + within(1), 0.15 + within(0.1)],
    rotation: new THREE.Quaternion(within(0.3), within(0.3), within(1), 1).normalize().toArray(),
    material: MATERIALS[+(i % 6 === 0)],
    isMirrored: i % 4 === 0,
  }));
  const range = await openRange({ targets: { hitboxes: { all: box({ size: [20, 20, 1] }) } } });
  range.add("far", { z: -10 });
  const seen = range.look();
  const rays = Array.from({ length: 300 }, () => ({
    ...from10(within(4), within(4)),
    direction: [within(0.1), within(0.1), -1],
  }));
  const judge = () =>
    rays.map((ray) => {
      const { power = 0, pierced = [], wall } = seen.confirmHitscan(ray, { penetration: { wood: 0.5 } });
      const first = seen.raycastWalls(ray);
      return [power, pierced.length, wall?.distance ?? 0, first?.distance ?? 0, MATERIALS.indexOf(first?.material)];
    });
  range.netcode.hits.setWalls({ shapes: boxes.map(box) });
  const solids = judge();
  range.netcode.hits.setWalls(await levelOf(boxes));
  expect(judge()).toEqual(solids.map((values) => values.map((value) => expect.closeTo(value, 4))));
  expect(solids.filter(([power]) => power > 0 && power < 1).length).toBeGreaterThan(50);
  expect(solids.filter(([power]) => power === 0).length).toBeGreaterThan(50);
});

test("a client's marker and the room's verdict agree on a shot through a mesh, along the edge of two triangles", async () => {
  const walls = await levelOf([{ at: [0, 1.65, -5], size: [4, 4, 0.1], material: "wood" }]);
  const rifle = { penetration: { wood: 0.4 } };
  const verdicts = [];
  const { sim, join } = await simulateRange({
    setup(room) {
      room.addTarget("target");
      room.netcode.hits.setWalls(walls);
      room.netcode.onAction("rifle", (_, shot, seen) =>
        verdicts.push(seen.confirmHitscan(shot, rifle), seen.confirmHitscan(shot)),
      );
    },
  });
  const { net } = await join({ link: ping(100) });
  sim.advance(1000);
  const shot = { origin: [0, 1.65, 0], direction: [0, 0, -1] };
  const hit = { id: "target", power: expect.closeTo(0.75, 4), pierced: [{ material: "wood" }] };
  expect(drawnQueries(net, walls).raycast(shot, rifle)).toMatchObject(hit);
  net.send("rifle", shot);
  sim.advance(200);
  expect(verdicts).toMatchObject([hit, { reason: "blocked", wall: { material: "wood", normal: [0, 0, 1] } }]);
});

test("a slow projectile pays for a mesh wall that takes it many ticks to cross", async () => {
  const range = await openRange();
  range.add("a");
  range.netcode.hits.setWalls(await levelOf([{ at: [0.3, 1, 5], size: [4, 4, 1], material: "wood" }]));
  const arrow = range.look().launch(from10(0, 1), { speed: 10, penetration: { wood: 4 } });
  range.sim.advance(1200);
  expect(arrow.step()).toMatchObject({
    id: "a",
    power: expect.closeTo(0.75, 4),
    pierced: [{ thickness: expect.closeTo(1) }],
  });
});

/** A skinned figure. "wave" swings the arm about z by up to a right angle, and "bow" tips the spine about x. */
const loadFigure = () =>
  loadGlb((accessor) => {
    const swing = (name, node, axis) => {
      const turns = [0, Math.PI / 2, 0].map((angle) => new THREE.Quaternion().setFromAxisAngle(axis, angle).toArray());
      const samplers = [{ input: accessor("SCALAR", [0, 1, 2]), output: accessor("VEC4", turns.flat()) }];
      return { name, samplers, channels: [{ sampler: 0, target: { node, path: "rotation" } }] };
    };
    const attributes = {
      POSITION: accessor("VEC3", [0, 0, 0, 0, 0.01, 0, 0, 0, 0.01]),
      JOINTS_0: accessor("VEC4", [3, 0, 0, 0, 3, 0, 0, 0, 3, 0, 0, 0], Uint16Array),
      WEIGHTS_0: accessor("VEC4", [1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0]),
    };
    return {
      nodes: [
        { name: "hips", translation: [0, 1, 0], children: [1] },
        { name: "neck", translation: [0, 0.5, 0], children: [2] },
        { name: "shoulder", translation: [0.25, 0, 0], children: [3] },
        { name: "hand", translation: [0.6, 0, 0] },
        { name: "glove", mesh: 0, skin: 0 },
      ],
      meshes: [{ primitives: [{ attributes }] }],
      skins: [{ joints: [0, 1, 2, 3] }],
      scenes: [{ nodes: [0, 4] }],
      animations: [swing("wave", 2, new THREE.Vector3(0, 0, 1)), swing("bow", 0, new THREE.Vector3(1, 0, 0))],
    };
  });

const LIMBS = { torso: { from: "hips", to: "neck", radius: 0.15 }, hand: { from: "hand", to: "hand", radius: 0.02 } };

test("a skeleton's pose depends on its fields alone, whatever was posed before", async () => {
  const hitboxes = skeletonHitboxes(await loadFigure(), 2.5, LIMBS);
  const handAt = (clip, phase) => hitboxes({ clip, phase }).hand.from;
  const near = (...values) => values.map((value) => expect.closeTo(value, 5));
  expect(handAt("wave", 0.5)).toEqual(near(0.25, 2.1, 0));
  expect(handAt("bow", 0.5)).toEqual(near(0.85, 1, 0.5));
  expect(handAt("wave", 0.25)).toEqual(near(0.25 + 0.6 * Math.SQRT1_2, 1.5 + 0.6 * Math.SQRT1_2, 0));
  expect(handAt("no such clip", 0.5)).toEqual(near(0.85, 1.5, 0));
});

test("every shot at a skinned vertex on screen hits that limb, as clips loop and change", async () => {
  const v = version("0.16");
  // Each side loads the file for itself.
  const define = (model) =>
    defineNetcode({
      entities: {
        figures: track((state) => state.figures, {
          position: ["x", "y", "z"],
          rotation: { yaw: "yaw" },
          fields: { clip: "hold", phase: { loop: 1 } },
          hitboxes: skeletonHitboxes(model, 2.5, LIMBS),
        }),
      },
    });
  const [theirs, ours] = [await loadFigure(), await loadFigure()];
  const Figure = v.defineSchema({
    x: "number",
    y: "number",
    z: "number",
    yaw: "number",
    phase: "float32",
    clip: "string",
  });
  const State = v.defineSchema({ figures: { map: Figure } });
  const hits = [];
  class Stage extends withNetcode(v.Room, define(theirs)) {
    onCreate() {
      this.setState(new State());
      const figure = this.state.figures.set("a", new Figure()).get("a");
      this.netcode.onTick(({ dt, tick }) => {
        figure.clip = tick % 160 < 80 ? "wave" : "bow";
        figure.phase = (figure.phase + 1.3 * dt) % 1;
        figure.x += dt;
        figure.yaw = 0.4 * Math.sin(tick / 30);
      });
      this.netcode.onAction("fire", (_, shot, seen) => hits.push(seen.confirmHitscan(shot).hitbox));
    }
  }
  const { sim, join } = await simulate(v, Stage, define(ours));
  const player = await join({ link: ping(150) });
  const { root, pose } = puppet(ours);
  player.onFrame = () => {
    const figure = player.net.entities.figures.get("a");
    if (!figure) return;
    pose(figure);
    root.position.set(figure.x, figure.y, figure.z);
    root.rotation.y = figure.yaw;
    root.updateMatrixWorld();
    const glove = root.getObjectByName("glove");
    const { x, y } = glove.localToWorld(glove.getVertexPosition(0, new THREE.Vector3()));
    player.net.send("fire", from10(x, y));
  };
  sim.advance(6000);
  expect(hits.length).toBeGreaterThan(300);
  expect(new Set(hits)).toEqual(new Set(["hand"]));
});
