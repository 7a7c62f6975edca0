import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join, relative } from "node:path";
import { Client } from "colyseus.js";
import { connectRollback } from "colyseus-netcode/client";
import { readReplay } from "colyseus-netcode/replay";
import { links } from "colyseus-netcode/testing";
import { expect, onTestFinished, test } from "vitest";
import { duel } from "../../example-room/duel/game.js";
import { LINKS } from "../../example-room/web/links.js";
import { scratchDirectory } from "../replay/support.js";

const START = ["--import", "tsx", "example-room/start.ts"];

test("the example imports nothing by path from outside its own folder", () => {
  const files = readdirSync("example-room", { recursive: true, encoding: "utf8" });
  const imported = files
    .filter((file) => file.endsWith(".ts") && !file.includes("node_modules"))
    .flatMap((file) =>
      [...readFileSync(join("example-room", file), "utf8").matchAll(/(?:from |import\()"(\.[^"]*)"/g)].map(([, path]) =>
        relative(".", join(dirname(file), path)),
      ),
    );
  expect(imported.length).toBeGreaterThan(20);
  expect(imported.filter((path) => path.startsWith(".."))).toEqual([]);
});

test("the example compiles against Colyseus 0.18", () => {
  const tsc = ["node_modules/typescript/bin/tsc", "-p", "test/example-room/tsconfig.v18.json"];
  expect(spawnSync(process.execPath, tsc, { encoding: "utf8" })).toMatchObject({ stdout: "", status: 0 });
});

test("the panel's links are the test kit's", () => {
  const given = (figures) => Object.fromEntries(Object.entries(figures).filter(([, value]) => value > 0));
  const expected = Object.keys(LINKS).map((name) => [
    name,
    { up: given(links[name].up), down: given(links[name].down) },
  ]);
  expect(LINKS).toEqual(Object.fromEntries(expected));
});

test("starting on a busy port takes another, serves and records both games on loopback, and stops on Ctrl-C", async () => {
  const busy = createServer();
  await once(busy.listen(0, "127.0.0.1"), "listening");
  const REPLAYS = scratchDirectory();
  const env = { ...process.env, REPLAYS, HOST: "", PORT: String(busy.address().port) };
  const child = spawn(process.execPath, START, { env, stdio: ["pipe", "pipe", "inherit"] });
  onTestFinished(() => {
    child.kill("SIGKILL");
    busy.close();
  });
  let output = "";
  child.stdout.on("data", (text) => (output += text));
  await expect.poll(() => output, { timeout: 100_000 }).toContain("Ctrl-C");

  const urls = output.match(/http:\/\/127\.0\.0\.1:\S+/g).map((url) => new URL(url));
  expect(urls.map(({ pathname }) => pathname)).toEqual(["/", "/duel.html", "/swarm.html", "/replay.html"]);
  expect(urls[0].port).not.toBe(env.PORT);
  for (const url of urls) expect(await (await fetch(url)).text()).toContain("<canvas");
  const room = await new Client(`${urls[0].origin}/colyseus`).joinOrCreate("arena");
  await expect.poll(() => room.state.players?.size, { timeout: 100_000 }).toBe(4);
  const match = connectRollback(await new Client(`${urls[0].origin}/colyseus`).joinOrCreate("duel"), duel);
  const status = () => {
    match.update(performance.now(), {});
    return match.status;
  };
  await expect.poll(status, { timeout: 100_000 }).toBe("running");

  child.kill("SIGINT");
  expect(await once(child, "exit")).toEqual([0, null]);
  const recorded = readdirSync(REPLAYS).map((name) => readReplay(readFileSync(join(REPLAYS, name))).info);
  expect(recorded.map(({ roomName, complete }) => [roomName, complete]).sort()).toEqual([
    ["arena", true],
    ["duel", true],
  ]);
});

test("a PORT that is no port gets a plain message", () => {
  const result = spawnSync(process.execPath, START, { env: { ...process.env, PORT: "abc" }, encoding: "utf8" });
  expect(result).toMatchObject({ status: 1, stderr: 'PORT is "abc". Give a whole number from 0 to 65535.\n' });
});
