import { parseArgs } from "node:util";
import { type LinkName, links, resolveLink } from "../testing/link.js";
import type { LinkFigures } from "../testing/link-figures.js";
import { startProxy } from "../testing/proxy.js";
import type { Command } from "./command.js";

const FIGURE_FLAGS = {
  delay: "delayMs",
  jitter: "jitterMs",
  stall: "stallMs",
  "stall-every": "stallEveryMs",
  loss: "lossPercent",
  outage: "outageMs",
  queue: "queueMs",
  "queue-every": "queueEveryMs",
  rate: "rateKbit",
} as const;
type FigureFlag = keyof typeof FIGURE_FLAGS;

const help = `Usage: colyseus-netcode proxy [TARGET] [options]

Listens on 127.0.0.1 and forwards to TARGET over a simulated link. Point your client at the proxy.
TARGET is a port, host:port or ws://host:port. It is 2567 by default.

  --port PORT       Where to listen; the target's port plus one by default, or 0 for a free one
  --link NAME       ${Object.keys(links).join(", ")};
                    mobile by default, or clean if figures are given
  --delay MS        One-way delay
  --jitter MS       How far each delay may stray, either way
  --stall MS        How long each stall lasts
  --stall-every MS  The time from one stall to the next
  --loss PERCENT    The share of packets that are lost, and that TCP sends again
  --outage MS       Makes each loss last this long; outages then fill --loss of the time
  --queue MS        The most delay that a swelling queue adds
  --queue-every MS  The time in which the queue swells and drains once
  --rate KBIT       The line's speed, in kilobits a second
  --seed NUMBER     Decides the jitter, the losses and when stalls fall; 1 by default

A figure replaces the link's own. It covers both directions, or give UP/DOWN, as in --delay 20/130.
Each connection has its own stalls, outages, queue and speed, which flatters a second lane. Datagrams go past.`;

async function run(args: string[]): Promise<void> {
  const text = { type: "string" } as const;
  const allFlags = Object.keys(FIGURE_FLAGS) as FigureFlag[];
  const figures = Object.fromEntries(allFlags.map((flag) => [flag, text])) as Record<FigureFlag, typeof text>;
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: { port: text, link: text, seed: text, ...figures },
  });
  if (positionals.length > 1) throw new Error(`The proxy takes one target, but got ${positionals.join(" and ")}.`);
  const target = parseTarget(positionals[0] ?? "2567");

  const flags = allFlags.filter((flag) => flag in values);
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
  const value = Number(text.replace(/(ms|%|kbit)$/, ""));
  if (!/\d/.test(text) || Number.isNaN(value)) throw new Error(`--${flag} takes a number, but got "${text}".`);
  return value;
}

function describe(figures: LinkFigures): string {
  const { delayMs, jitterMs, stallMs, stallEveryMs, lossPercent, outageMs, queueMs, queueEveryMs, rateKbit } = figures;
  const delay = jitterMs ? `${delayMs} ± ${jitterMs} ms` : `${delayMs} ms`;
  const faults = [
    stallMs && `a ${stallMs} ms stall every ${stallEveryMs} ms`,
    lossPercent && (outageMs ? `${outageMs} ms outages ${lossPercent}% of the time` : `${lossPercent}% loss`),
    queueMs && `a queue of up to ${queueMs} ms every ${queueEveryMs} ms`,
    rateKbit && `a ${rateKbit} kbit/s line`,
  ].filter(Boolean);
  return faults.length > 0 ? `${delay}, with ${faults.join(" and ")}` : delay;
}

export const proxy: Command = { summary: "Put a slow or lossy link in front of a local server", help, run };
