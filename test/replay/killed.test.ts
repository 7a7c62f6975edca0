import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { openReplay } from "colyseus-netcode/replay";
import { expect, onTestFinished, test } from "vitest";
import { scratchDirectory } from "./support.js";

/** Sends a real server a signal once its room is 7 s old. */
async function signal(name) {
  const script = join(import.meta.dirname, "still-server.ts");
  const server = spawn(process.execPath, ["--import", "tsx", script, scratchDirectory()], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  onTestFinished(() => void server.kill("SIGKILL"));
  const exited = once(server, "exit");
  for await (const line of createInterface(server.stdout)) {
    const { path, nowMs } = line.startsWith("{") ? JSON.parse(line) : {};
    if (!(nowMs > 7500)) continue;
    server.kill(name);
    await exited;
    const player = openReplay(readFileSync(path));
    player.seek(Infinity);
    return { complete: player.replay.info.complete, lostMs: nowMs - player.durationMs, rock: player.entities.rock };
  }
  throw new Error("The server ended by itself.");
}

test("a killed server's file opens up to its last 5 s, and one that is asked to stop finishes its file", async () => {
  const [killed, stopped] = await Promise.all([signal("SIGKILL"), signal("SIGTERM")]);
  expect([killed.complete, stopped.complete]).toEqual([false, true]);
  expect(killed.lostMs).toBeLessThan(5000);
  expect(killed.rock.get("rock")).toEqual({ x: 4, y: 0 });
});
