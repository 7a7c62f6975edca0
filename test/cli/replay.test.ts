import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { afterAll, expect, test } from "vitest";
import { fixture, fixturePath, repack, unpack, withJson } from "../replay/support.js";

const directory = mkdtempSync(join(tmpdir(), "replay-cli-"));
afterAll(() => rmSync(directory, { recursive: true }));

function bundle(name, contents, format = "esm") {
  const outfile = join(directory, name);
  buildSync({ stdin: { contents, resolveDir: import.meta.dirname }, bundle: true, platform: "node", format, outfile });
  return outfile;
}

function file(name, bytes) {
  writeFileSync(join(directory, name), bytes);
  return join(directory, name);
}

const variant = (name, changes, format = "esm") =>
  bundle(
    name,
    `import { defineSimulation } from "colyseus-netcode"; import { rules } from "../replay/fixtures/duel.js";
     export const game = defineSimulation({ ...rules, ${changes} });`,
    format,
  );

const cli = join(directory, "cli.mjs");
buildSync({ entryPoints: ["src/cli/index.ts"], bundle: true, platform: "node", format: "esm", outfile: cli });
const run = (...args) => spawnSync(process.execPath, [cli, "replay", ...args], { encoding: "utf8", timeout: 60_000 });
const [state, rollback] = ["state-1.cnreplay", "rollback-1.cnreplay"].map(fixturePath);

test("info describes a file, and succeeds on one that was cut short", () => {
  expect(run("info", rollback)).toMatchObject({ status: 0, stdout: expect.stringMatching(/Version +fixture 1/) });
  const cut = file("cut", fixture("state-1.cnreplay").subarray(0, 3500));
  expect(run("info", cut)).toMatchObject({ status: 0, stdout: expect.stringContaining("cut short") });
  expect(JSON.parse(run("info", cut, "--json").stdout)).toMatchObject({ kind: "state", complete: false });
});

test("shots lists the verdicts", () => {
  const { status, stdout } = run("shots", state);
  expect([status, stdout.match(/hit +body +7\.5.* > players\/dummy/g).length]).toEqual([0, 3]);
  expect(JSON.parse(run("shots", "--json", state).stdout).map(({ hit }) => hit)).toEqual([true, false, true, true]);
});

test("summary gives each player's rates, rewind, refusals and doubtful shots, with names as text", () => {
  const named = withJson(fixture("evidence-2.cnreplay"), "N", (names) => (names[0].name = "\x1b[2JAda\n\u202e"));
  const path = file("evidence", named);
  expect(JSON.parse(run("summary", path, "--json").stdout)).toMatchObject([
    {
      id: shooter,
      shots: 5,
      hits: 3,
      hitRate: 0.6,
      headShots: 2,
      refusals: { "unknown-action": 2 },
      grantedMs: { median: expect.toSatisfy((ms) => ms > 50 && ms < 500) },
      worthALook: [{ why: "fired from where the shooter was not" }],
    },
  ]);
  const { status, stdout } = run("summary", path);
  expect([status, stdout]).toEqual([
    0,
    expect.stringMatching(/ 5 +3 \(60%\) +0 +2 \(67%\) .* unknown-action 2, bad-origin 1 .*Ada/),
  ]);
  for (const args of [["summary"], ["summary", "--json"], ["info"], ["info", "--json"]]) {
    expect(run(...args, path).stdout.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
  }
  expect(run("summary", path, "--head", "body").stdout).toContain("1 (33%)");
  expect(run("summary", state).stdout).toMatch(/ 4 +3 \(75%\) /);
});

test("summary flags a hit that was adjusted, and one from unusually far back", () => {
  const doubtful = withJson(fixture("state-1.cnreplay"), "S", ([first]) => {
    Object.assign(first, { exact: false, adjusted: "latency" });
  });
  expect(run("summary", file("adjusted", doubtful)).stdout).toMatch(
    /None of these is proof[\s\S]*older than the ping explains \(latency\), on dummy/,
  );
  const late = withJson(fixture("state-1.cnreplay"), "S", ([first]) => (first.askedMs += 300));
  expect(run("summary", file("late", late)).stdout).toMatch(/hit with \d+ ms more rewind than usual/);
});

const evidence = fixture("evidence-2.cnreplay");
const { shooter } = JSON.parse(fixture("evidence-2.json").toString());

test.each(["info", "summary"])(
  "%s shows the date, a start in mid-match, bots, and a report among many kills",
  (action) => {
    let bytes = withJson(fixture("state-1.cnreplay"), "H", (header) => (header.startMs = 95_000));
    bytes = withJson(bytes, "S", ([first]) => (first.shooter = "bot-7"));
    const markers = [
      ...Array(30).fill({ timeMs: 0, name: "kill" }),
      { timeMs: 1500, name: "report", data: { why: "aim", at: [17.496168, 0.00412345] } },
    ];
    const chunks = unpack(bytes).filter(({ kind }) => kind !== "M");
    chunks.splice(1, 0, { kind: "M", count: 31, from: 0, to: 1500, raw: Buffer.from(JSON.stringify(markers)) });
    const { stdout } = run(action, file("report", repack(chunks).fill(1, 8, 9)));
    expect(stdout).toMatch(/Recorded +\d{4}-.*\nBegins +in mid-match, at 1:35.000/);
    expect(stdout).toMatch(/0:01.500 {2}report {2}\{"why":"aim","at":\[17.5,0.0041\]\}\n +and 10 more/);
    expect(stdout).toContain("bot-7");
  },
);

test("a name comes with its id, and one that shows as nothing is left out", () => {
  const named = (name) => {
    const bytes = withJson(evidence, "N", ([first]) => Object.assign(first, { id: shooter, name }));
    const doubt = { id: shooter, exact: false, adjusted: "cap" };
    return file(
      "named",
      withJson(bytes, "S", (shots) =>
        Object.assign(
          shots.find(({ hit }) => hit),
          doubt,
        ),
      ),
    );
  };
  expect(run("shots", named("Ada")).stdout).toContain(`Ada (${shooter})`);
  expect(run("summary", named("Ada")).stdout).toContain(`(cap), on Ada (${shooter})`);
  for (const name of ["", "\u200b\u3164"]) expect(run("summary", named(name)).stdout).toContain(`for ${shooter}:`);
});

test.each(["summary", "shots"])(
  "in %s, no column comes after a name, whose width only the terminal knows",
  (action) => {
    const name = "山田e\u0301";
    const bytes = withJson(evidence, "N", ([first]) => Object.assign(first, { id: shooter, name }));
    const lines = run(action, file("wide", bytes)).stdout.split("\n");
    const start = lines.find((line) => line.includes("Granted")).search(/Name|Shooter/);
    const rows = lines.filter((line) => / ms .*山/.test(line));
    expect(new Set(rows.map((row) => row.indexOf(name)))).toEqual(new Set([start]));
    for (const row of rows) expect(row.slice(start)).not.toContain("  ");
  },
);

test("summary explains the refusals that it shows, a blast, and more granted than asked", () => {
  const bytes = withJson(evidence, "S", ([first]) => (first.grantedMs = 900));
  const { stdout } = run("summary", file("legend", bytes));
  expect(stdout).toMatch(
    /Granted is over Asked[\s\S]*Blasts counts[\s\S]*rarely:\n +bad-origin +fired[\s\S]*unknown-action +an/,
  );
  expect(stdout).not.toContain("skipped-input");
});

test("verify gives 0 for the same game, and 1 with the tick for a changed one", () => {
  const same = run("verify", rollback, "--game", variant("same.cjs", "", "cjs"));
  expect(same).toMatchObject({ status: 0, stdout: "354 ticks match the recording.\n" });
  const changed = variant("changed.mjs", "step(w, i, c) { rules.step(w, i, c); if (c.tick === 123) w.heat[0]++; }");
  const { status, stdout } = run("verify", rollback, changed);
  expect([status, stdout]).toEqual([1, expect.stringMatching(/^Tick 123 is the first[\s\S]*world\.heat\[0\]/)]);
  expect(JSON.parse(run("verify", rollback, changed, "--json").stdout)).toMatchObject({
    ok: false,
    mismatch: { tick: 123 },
  });
});

test("a long verify shows a progress bar, apart from its JSON", () => {
  const wait = "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 600)";
  const slow = variant("slow.mjs", `step(w, i, c) { rules.step(w, i, c); if (c.tick === 1) ${wait}; }`);
  const { stdout, stderr } = run("verify", rollback, "--game", slow, "--json");
  expect([JSON.parse(stdout).ok, stderr]).toEqual([true, expect.stringMatching(/\[#*-+\] \d+% of 354 ticks/)]);
});

test.each([
  [["info", "missing.cnreplay"], "There is no file"],
  [["info", directory], "is not a file"],
  [["info", "package.json"], "is not a colyseus-netcode replay"],
  [["info", file("newer", fixture("state-1.cnreplay").fill(9, 8, 9))], "update colyseus-netcode"],
  [["info", file("damaged", fixture("state-1.cnreplay").fill(9, 900, 904))], "is damaged"],
  [["info", state, "--jsno"], "Unknown option"],
  [["summary", state, "--head", "haed"], 'hitbox "haed"; for --head, the file has body'],
  [["play", state], "info, summary, shots, verify"],
  [["shots", rollback], "only a state-sync one"],
  [["verify", state], "no simulation"],
  [["verify", rollback], "--game MODULE"],
  [["verify", rollback, "--game", file("empty.mjs", "")], "exports no value"],
  [["verify", rollback, "--game", file("broken.mjs", "{")], "cannot be imported"],
  [["verify", rollback, "--game", variant("v2.mjs", 'version: "2"')], 'game version "fixture 1"'],
])("bad input gives one sentence and code 2 (%#)", (args, words) => {
  const { status, stdout, stderr } = run(...args);
  expect([status, stdout, stderr]).toEqual([2, "", expect.stringMatching(/^[^\n]+\.\n$/)]);
  expect(stderr).toContain(words);
});

test("text from a file cannot drive the terminal", () => {
  const evil = "\x1b]0;x\x07\x9b2J\u202e\r\nfake";
  let bytes = withJson(fixture("state-1.cnreplay"), "H", (header) => (header.roomName = header.recordedAt = evil));
  bytes = withJson(bytes, "M", ([marker]) => (marker.name = evil));
  bytes = withJson(bytes, "P", ([player]) => (player.id = evil));
  bytes = withJson(bytes, "S", ([shot]) => (shot.shooter = shot.id = shot.hitbox = evil));
  const path = file("evil", bytes);
  for (const args of [["info"], ["shots"], ["info", "--json"], ["shots", "--json"]]) {
    const { stdout } = run(...args, path);
    expect(stdout).toContain("fake");
    expect(stdout.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
    expect(stdout).not.toMatch(/^fake/m);
  }
  expect(JSON.parse(run("info", "--json", path).stdout).roomName).toBe(evil);
});
