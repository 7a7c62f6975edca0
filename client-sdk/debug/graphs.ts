import type { Gauge } from "./gauges.js";
import { COLOURS, element, FONT, type Surface, surfaceOf } from "./theme.js";

export const SAMPLE_MS = 100;
/** Ten seconds. */
const SAMPLES = 100;
const RATE_MS = 1000;
/** Room on the left for the peak. */
const GUTTER = 36;

function format(value: number, unit: string): string {
  if (unit === "B/s" && value >= 1000) return `${(value / 1000).toFixed(1)} kB/s`;
  return `${Math.round(value)}${unit.startsWith("/") ? "" : " "}${unit}`.trim();
}

/** The grid of live graphs. */
export class Graphs<Stats> {
  readonly root = element("div", "graphs");
  private readonly recent: { timeMs: number; stats: Stats }[] = [];
  private readonly cells;

  constructor(gauges: readonly Gauge<Stats>[]) {
    this.cells = gauges.map((gauge) => {
      const reading = element("span", "value");
      const canvas = element("canvas", "");
      const caption = element("div", "reading", element("span", "label", gauge.label), reading);
      this.root.append(element("div", "graph", caption, canvas));
      return { gauge, reading, canvas, values: [] as number[] };
    });
  }

  sample(timeMs: number, stats: Stats): void {
    const { recent } = this;
    const before = recent[recent.length - 1]?.stats ?? stats;
    recent.push({ timeMs, stats });
    while (recent.length > 2 && recent[1].timeMs <= timeMs - RATE_MS) recent.shift();
    const seconds = (timeMs - recent[0].timeMs) / 1000;
    const rate = (total: (stats: Stats) => number) =>
      seconds > 0 ? (total(stats) - total(recent[0].stats)) / seconds : 0;
    for (const { gauge, values } of this.cells)
      if (values.push(gauge.read(stats, rate, before)) > SAMPLES) values.shift();
  }

  draw(): void {
    // Sizes are read before any text changes, so the page is laid out once.
    const surfaces = this.cells.map(({ canvas }) => surfaceOf(canvas));
    this.cells.forEach(({ gauge, reading, values }, index) => {
      const value = values[values.length - 1] ?? 0;
      const warns = Math.round(value) >= (gauge.warnAt ?? Infinity) || Math.round(value) < 0;
      const surface = surfaces[index];
      reading.textContent = format(value, gauge.unit);
      reading.className = warns ? "value warn" : "value";
      if (surface) plot(surface, values, gauge.least, warns ? COLOURS.warn : COLOURS.graph);
    });
  }
}

function plot({ context, width, height }: Surface, values: number[], least: number, colour: string): void {
  const peak = Math.max(0, ...values);
  const top = Math.max(least, 1.15 * peak);
  const bottom = Math.min(0, ...values);
  const xOf = (index: number) => width - ((values.length - 1 - index) * (width - GUTTER)) / (SAMPLES - 1);
  const yOf = (value: number) => height - 1 - ((value - bottom) / (top - bottom)) * (height - 2);
  context.strokeStyle = context.fillStyle = colour;
  context.lineWidth = 1.25;
  context.beginPath();
  for (let index = 0; index < values.length; index++) context.lineTo(xOf(index), yOf(values[index]));
  context.stroke();
  context.lineTo(width, yOf(0));
  context.lineTo(xOf(0), yOf(0));
  context.globalAlpha = 0.18;
  context.fill();
  context.globalAlpha = 1;
  context.font = `9px ${FONT}`;
  context.fillStyle = COLOURS.dim;
  context.fillText("max", 6, height - 14);
  context.fillText(peak < 9999.5 ? `${Math.round(peak)}` : `${Math.round(peak / 1000)}k`, 6, height - 4);
}
