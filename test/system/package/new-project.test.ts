import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { expect, inject, test } from "vitest";
import { env, fixture, run } from "./shell.js";

const { scratch, bare } = inject("packed");

/** `npm start` on a free port. npm does not pass signals on, so it gets a process group to stop. */
function start(cwd, onTestFinished) {
  const server = spawn("npm", ["start"], { cwd, env: { ...env, PORT: "0", HOST: "127.0.0.1" }, detached: true });
  const closed = once(server, "close");
  onTestFinished(async () => {
    if (server.exitCode === null) process.kill(-server.pid, "SIGTERM");
    await closed;
  });
  return new Promise((resolve, reject) => {
    let output = "";
    const read = (text) => {
      const [url] = /http:\/\/127\.0\.0\.1:\d+\//.exec((output += text)) ?? [];
      if (url) resolve(url);
    };
    server.stdout.on("data", read);
    server.stderr.on("data", read);
    closed.then(() => reject(new Error(`npm start ended:\n${output}`)));
  });
}

/** Follows the pages' scripts and their imports, as a browser would, and gives their paths. */
async function loadPages(url, pages = ["/", "/duel.html", "/swarm.html"]) {
  const paths = new Set(pages);
  for (const path of paths) {
    const response = await fetch(new URL(path, url));
    expect(response.status, path).toBe(200);
    const text = await response.text();
    if (path.startsWith("/node_modules/")) continue;
    for (const [, next] of text.matchAll(/(?:src=|from |import\()"(\.?\/[^@"][^"]*)"/g)) paths.add(next);
  }
  return [...paths];
}

test.for(["0.18", "0.16"])(
  "the starter on %s installs, passes its checks and starts",
  async (line, { onTestFinished }) => {
    const folder = join(scratch, `starter-${line}`);
    await run(bare, "npx", "--no", "colyseus-netcode", "init", folder, "--colyseus", line);
    await run(folder, "npm", "install");
    expect(await run(folder, "npm", "test")).toMatch(/Tests +1 passed/);
    await run(folder, "npm", "run", "typecheck");
    const url = await start(folder, onTestFinished);
    expect(await loadPages(url, ["/"])).toContain("/game.ts");
    const seat = await fetch(new URL("/colyseus/matchmake/joinOrCreate/game", url), {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: "{}",
    });
    expect(await seat.json()).toHaveProperty("sessionId");
  },
);

test.for([
  { line: "0.18", flags: [], sdk: "@colyseus/sdk", name: "My Game (é)" },
  { line: "0.16", flags: ["--colyseus", "0.16"], sdk: "colyseus.js", name: "game" },
])(
  "a new project on $line installs, passes its checks, starts, is played, and keeps a seat",
  async ({ line, flags, sdk, name }, { onTestFinished }) => {
    await run(bare, "npx", "--no", "colyseus-netcode", "init", name, "--template", "examples", ...flags);
    // Away from the package that wrote it, as on a teammate's machine.
    const folder = join(scratch, name);
    renameSync(join(bare, name), folder);
    const read = (path) => readFileSync(join(folder, path), "utf8");

    await run(folder, "npm", "install");
    expect(JSON.parse(read("node_modules/colyseus/package.json")).version.slice(0, 4)).toBe(line);
    expect(read("package-lock.json")).not.toMatch(/"resolved": "(git|https:\/\/(codeload\.)?github)/);
    expect(await run(folder, "npm", "test")).toMatch(/Tests +\d+ passed/);
    await run(folder, "npm", "run", "typecheck");

    const url = await start(folder, onTestFinished);
    expect(await loadPages(url)).toContainEqual(expect.stringContaining(`/deps/${sdk.replace("/", "_").slice(0, 8)}`));
    copyFileSync(fixture("shoot.ts"), join(folder, "shoot.ts"));
    expect(await run(folder, "node", "--import", "tsx", "shoot.ts", sdk, url)).toMatch(/^Hit .+ \(bot\)\.$/m);
    copyFileSync(fixture("reload.ts"), join(folder, "reload.ts"));
    expect(await run(folder, "node", "--import", "tsx", "reload.ts", sdk, url)).toContain("Back in the same seat.");
  },
);
