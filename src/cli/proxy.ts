import { parseArgs } from "node:util";
import { type LinkFigures, type LinkName, links, resolveLink } from "../testing/link.js";
import { startProxy } from "../testing/proxy.js";
import type { Command } from "./command.js";

const FIGURE_FLAGS = { delay: "delayMs", jitter: "jitterMs", stall: "stallMs", "stall-every": "stallEveryMs" } as const;

const help = `Usage: colyseus-netcode proxy [TARGET] [options]

Listens on 127.0.0.1 and forwards to TARGET over a simulated link. Point your client at the proxy.
TARGET is a port, host:port or ws://host:port. It is 2567 by default.

  --port PORT       Where to listen; the target's port plus one by default, or 0 for a free one
  --link NAME       ${Object.keys(links).join(", ")}; mobile by default, or clean if figures are given
  --delay MS        One-way delay
  --jitter MS       How far each delay may stray, either way
  --stall MS        How long each stall lasts
  --stall-every MS  The time from one stall to the next
  --seed NUMBER     Decides the jitter and when stalls fall; 1 by default

A figure replaces the link's own. It covers both directions, or give UP/DOWN, as in --delay 20/130.`;

async function run(args: string[]): Promise<void> {
  const text = { type: "string" } as const;
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: { port: text, link: text, seed: text, delay: text, jitter: text, stall: text, "stall-every": text },
  });
  if (positionals.length > 1) throw new Error(`The proxy takes one target, but got ${positionals.join(" and ")}.`);
  const target = parseTarget(positionals[0] ?? "2567");

  const flags = (Object.keys(FIGURE_FLAGS) as (keyof typeof FIGURE_FLAGS)[]).filter((flag) => flag in values);
  const base = resolveLink((values.link ?? (flags.length > 0 ? "clean" : "mobile")) as LinkName);
  const link = { up: { ...base.up }, down: { ...base.down } };
  for (const flag of flags) {
    const [up, ...down] = String(values[flag]).split("/");
    link.up[FIGURE_FLAGS[flag]] = parseNumber(flag, up);
    link.down[FIGURE_FLAGS[flag]] = parseNumber(flag, down.length > 0 ? down.join("/") : up);
  }

  const address = `${target.host}:${target.port}`;
  const { port } = await startProxy({
    target,
    link,
    port: values.port === undefined ? target.port + 1 : parseNumber("port", values.port),
    seed: parseNumber("seed", values.seed ?? "1"),
    onUnreachable: () => console.error(`Cannot reach ${address}; is the server running?`),
  });
  console.log(`ws://127.0.0.1:${port} -> ${address}\n  up:   ${describe(link.up)}\n  down: ${describe(link.down)}`);
}

function parseTarget(text: string): { host: string; port: number } {
  const match = /^(?:(?:ws|http):\/\/)?(?:(?:\[([\da-f:.]+)\]|([\w.-]*)):)?(\d+)\/?$/i.exec(text);
  if (!match) throw new Error(`The target "${text}" is not a port, host:port or ws://host:port.`);
  return { host: match[1] || match[2] || "127.0.0.1", port: Number(match[3]) };
}

function parseNumber(flag: string, text: string): number {
  const value = Number(text.replace(/ms$/, ""));
  if (!/\d/.test(text) || Number.isNaN(value)) throw new Error(`--${flag} takes a number, but got "${text}".`);
  return value;
}

function describe({ delayMs, jitterMs, stallMs, stallEveryMs }: LinkFigures): string {
  const delay = jitterMs ? `${delayMs} ± ${jitterMs} ms` : `${delayMs} ms`;
  return stallMs ? `${delay}, with a ${stallMs} ms stall every ${stallEveryMs} ms` : delay;
}

export const proxy: Command = { summary: "Put a slow or lossy link in front of a local server", help, run };
