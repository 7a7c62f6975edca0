import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { afterAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { version } from "../support/versions.js";
import { counterRoom } from "../testing/counter-room.js";

// One bundle starts much faster than a TypeScript loader for each run.
const directory = mkdtempSync(join(tmpdir(), "netcode-cli-"));
const cli = join(directory, "cli.mjs");
buildSync({ entryPoints: ["src/cli/index.ts"], bundle: true, platform: "node", format: "esm", outfile: cli });
afterAll(() => rmSync(directory, { recursive: true }));

const run = (...args) => spawnSync(process.execPath, [cli, ...args], { encoding: "utf8", timeout: 30_000 });

describe("the colyseus-netcode command", () => {
  it("lists its commands, and a command's options", () => {
    expect(run()).toMatchObject({ status: 0, stdout: expect.stringContaining("proxy") });
    expect(run("proxy", "--help")).toMatchObject({ status: 0, stdout: expect.stringContaining("--stall-every") });
  });

  it.each([
    ["constructor", 'There is no command "constructor"'],
    ["proxy --lag 5", "Unknown option '--lag'; see --help."],
    ["proxy --delay", "argument missing; see --help."],
    ["proxy --link dialup", 'no link named "dialup"'],
    ["proxy --delay slow", '--delay takes a number, but got "slow".'],
    ["proxy --delay 1/2/3", '--delay takes a number, but got "2/3".'],
    ["proxy --delay=-5", "up.delayMs is -5"],
    ["proxy --stall 200", "would never end"],
    ["proxy --loss 200%", "up.lossPercent is 200"],
    ["proxy nowhere", 'The target "nowhere" is not a port'],
    ["proxy 70000", "target port is 70000"],
    ["proxy 4000 --port 4000", "to itself"],
  ])("refuses `%s` in one sentence", (line, reason) => {
    const { status, stdout, stderr } = run(...line.split(" "));
    expect([status, stdout]).toEqual([1, ""]);
    expect(stderr).toContain(reason);
    expect(stderr).toMatch(/^[^\n]+\.\n$/);
  });

  it("puts a preset with custom figures in front of a server", async () => {
    const v = version("0.16");
    const server = await v.serve({ counter: counterRoom(v) });
    onTestFinished(server.close);
    const flags =
      "--port 0 --link lossy --delay 5/15 --jitter 2ms --loss 0/1% --queue 0/9 --queue-every 500 --rate 0/900".split(
        " ",
      );
    const child = spawn(process.execPath, [cli, "proxy", `ws://127.0.0.1:${server.port}`, ...flags]);
    onTestFinished(() => void child.kill());
    const banner = String((await once(child.stdout, "data"))[0]);
    expect(banner).toContain("up:   5 ± 2 ms, with a 200 ms stall every 3000 ms");
    expect(banner).toContain("down: 15 ± 2 ms");
    expect(banner).toContain("and 1% loss and a queue of up to 9 ms every 500 ms and a 900 kbit/s line");

    const room = await new v.sdk.Client(banner.split(" ")[0]).joinOrCreate("counter");
    await vi.waitFor(() => expect(room.state.players.size).toBe(1), 20_000);
    await room.leave();
  });
});
