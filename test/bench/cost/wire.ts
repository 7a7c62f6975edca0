import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { arenas } from "../arena.js";
import { simulate } from "../colyseus.js";
import { hands } from "../hands.js";
import { atMost, report, row } from "../report.js";

const SECONDS = 60;
const STILL = { forward: 0, strafe: 0, yaw: 0, pitch: 0, jump: false };

/** Bytes an input and bytes a patch for one player on `broadband`, with and without Colyseus's envelope. */
async function traffic(side: string, controls: () => typeof STILL) {
  const { Room, connect } = arenas[side];
  // One drone moves, so that every side patches every time.
  const sim = await simulate(Room, 1, { drones: 1 });
  const player = await sim.join({ link: "broadband" });
  await sim.advanceAsync(500);
  const pilot = connect(player.room);
  sim.everyFrame((nowMs) => pilot.frame(nowMs, controls()));
  const read = () => ({ ...player.bytes, messages: player.messages.up, ...pilot.net?.stats });
  sim.advance(2000);
  const before = read();
  sim.advance(SECONDS * 1000);
  const after = read();
  await sim.dispose();
  const per = (name: string, rate: number) => (after[name] - before[name]) / rate / SECONDS;
  return {
    input: per("up", 60),
    // The peer's envelope is its one opcode.
    bareInput: pilot.net ? per("bytesSent", 60) : per("up", 60) - per("messages", 60),
    patch: per("down", 20),
    bareStamp: per("bytesReceived", 20),
  };
}

async function gzippedKb(contents: string, directory: string): Promise<number> {
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: fileURLToPath(new URL(directory, import.meta.url)) },
    // Without the repository's paths, the package's name leads to its build, as it does for a game.
    tsconfigRaw: {},
    bundle: true,
    minify: true,
    format: "esm",
    target: "es2022",
    write: false,
  });
  return gzipSync(outputFiles[0].contents, { level: 9 }).length / 1000;
}

async function bundles() {
  execFileSync(process.execPath, ["scripts/build.js"], { cwd: new URL("../../../", import.meta.url) });
  const client = 'export { Client } from "@colyseus/sdk";';
  const withPeer = `${client} export { Predict } from "@colyseus/sdk";`;
  const v18 = "../../compat/v18/";
  const ours = `
    export { angle, axis, box, button, defineNetcode, sphere, track } from "colyseus-netcode";
    export { connectNetcode } from "colyseus-netcode/client";`;
  return {
    ours: await gzippedKb(ours, "."),
    peer: (await gzippedKb(withPeer, v18)) - (await gzippedKb(client, v18)),
    geckos: await gzippedKb('export { SnapshotInterpolation } from "@geckos.io/snapshot-interpolation";', "."),
  };
}

/** Bytes on the wire and in the browser. */
export default async function benchWire() {
  const moving = { ours: await traffic("ours", hands(1)), peer: await traffic("peer", hands(1)) };
  // Standing still, so that the sides' patches are the same but for the stamp.
  const still = {};
  for (const side in arenas) still[side] = await traffic(side, () => STILL);
  const stamp = (side: string) => still[side].patch - still.plain.patch;
  report(
    "Bytes",
    [
      atMost(
        10,
        row("Input: two axes, two angles, buttons, view", "B", {
          ours: moving.ours.bareInput,
          peer: moving.peer.bareInput,
        }),
      ),
      atMost(9, row("The same with its envelope", "B", { ours: moving.ours.input, peer: moving.peer.input })),
      atMost(8, row("Stamp", "B", { ours: still.ours.bareStamp, peer: stamp("peer") })),
      row("The same with Colyseus's envelope", "B", { ours: stamp("ours"), peer: stamp("peer") }),
      atMost(20, row("Added to a browser bundle, gzipped", "KB", await bundles())),
    ],
    [
      "Both angles change in every input. The peer's stamp is part of its patch, and ours is a message of its own.",
      "The bundle has a definition with hitboxes and prediction, and connectNetcode. The peer's has Predict;",
      "its inputs and clock are in every 0.18 client, so they are not counted.",
    ],
  );
}
