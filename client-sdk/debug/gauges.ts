import type { MatchStats, RollbackMatch } from "../rollback/api.js";
import type { Net, NetStats } from "../sync/net-types.js";

/** A figure to graph. */
export interface Gauge<Stats> {
  readonly label: string;
  readonly unit: string;
  /** The top of the graph is never below this, so that noise looks small. */
  readonly least: number;
  /** From this value on, the graph takes a warning colour. */
  readonly warnAt?: number;
  /** `rate` gives a total's growth over the last second. `before` is the sample before this one. */
  read(stats: Stats, rate: (total: (stats: Stats) => number) => number, before: Stats): number;
}

export type Tone = "good" | "warn" | "bad" | "idle";

/** What the overlay shows of one kind of connection. */
export interface Dashboard<Stats> {
  readonly title: string;
  readonly gauges: readonly Gauge<Stats>[];
  stats(): Stats;
  badge(): [text: string, tone: Tone];
}

type Shared = Pick<NetStats, "pingMs" | "bytesSent" | "bytesReceived">;

const PING: Gauge<Shared> = { label: "Ping", unit: "ms", least: 50, warnAt: 150, read: (now) => now.pingMs };

const BYTES: Gauge<Shared>[] = [
  { label: "Netcode up", unit: "B/s", least: 500, read: (_, rate) => rate((now) => now.bytesSent) },
  { label: "Netcode down", unit: "B/s", least: 500, read: (_, rate) => rate((now) => now.bytesReceived) },
];

export function netDashboard(net: Net): Dashboard<NetStats> {
  const tones = { full: "good", reduced: "good", clamped: "warn", off: "bad", restricted: "bad" } as const;
  return {
    title: "Netcode",
    stats: () => net.stats,
    badge: () => (net.connected ? [`tier: ${net.stats.tier}`, tones[net.stats.tier]] : [net.status, "idle"]),
    gauges: [
      PING,
      { label: "Jitter", unit: "ms", least: 20, warnAt: 50, read: (now) => now.jitterMs },
      { label: "Interp. delay", unit: "ms", least: 100, read: (now) => now.delayMs },
      {
        label: "Starved frames",
        unit: "/s",
        least: 10,
        warnAt: 1,
        read: (_, rate) => rate((now) => now.starvedFrames),
      },
      { label: "Input queue", unit: "ms", least: 30, warnAt: 100, read: (now) => now.queueMs },
      { label: "Corrections", unit: "/s", least: 5, warnAt: 1, read: (_, rate) => rate((now) => now.corrections) },
      ...BYTES,
    ],
  };
}

export function matchDashboard(match: RollbackMatch<unknown, unknown>): Dashboard<MatchStats> {
  const depth = (now: MatchStats, _: unknown, before: MatchStats) =>
    now.rollbacks > before.rollbacks ? now.rollbackTicks : 0;
  return {
    title: "Rollback",
    stats: () => ({ ...match.stats }),
    badge: () => [match.status, match.error ? "bad" : match.status === "running" ? "good" : "idle"],
    gauges: [
      PING,
      { label: "Input delay", unit: "ticks", least: 4, read: (now) => now.inputDelayTicks },
      { label: "Rollback depth", unit: "ticks", least: 8, read: depth },
      { label: "Rollbacks", unit: "/s", least: 10, read: (_, rate) => rate((now) => now.rollbacks) },
      { label: "Predicted", unit: "ticks", least: 8, read: (now) => now.predictedTicks },
      { label: "Desyncs", unit: "", least: 2, warnAt: 1, read: (now) => now.desyncs },
      ...BYTES,
    ],
  };
}
