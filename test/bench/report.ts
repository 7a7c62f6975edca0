/** A figure for each side that has one. */
export type Figures = Record<string, number | undefined>;

export interface Row {
  measure: string;
  unit: string;
  figures: Figures;
  /** The peer's figure over ours. */
  ratio?: number;
  target?: string;
  met?: boolean;
}

export interface Table {
  title: string;
  rows: Row[];
  notes: string[];
}

export const row = (measure: string, unit: string, figures: Figures): Row => ({ measure, unit, figures });

/** Our figure must not exceed `limit`. */
export const atMost = (limit: number, row: Row): Row => ({
  ...row,
  target: limit === 0 ? "0" : `≤ ${limit}`,
  met: (row.figures.ours as number) <= limit,
});

/** Sets our cost beside the peer's. With `times`, it must be that much smaller. */
export function cheaper(times: number | undefined, row: Row): Row {
  const ratio = (row.figures.peer as number) / (row.figures.ours as number);
  return times ? { ...row, ratio, target: `≥ ${times}×`, met: ratio >= times } : { ...row, ratio };
}

export const format = (value: number): string =>
  (Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3))).toLocaleString("en");

/** Prints a table, and hands it to the runner. */
export function report(title: string, rows: Row[], notes: string[] = []): void {
  const sides = [...new Set(rows.flatMap((row) => Object.keys(row.figures)))];
  const lines = [
    ["", "", ...sides, "peer/ours", "target", ""],
    ...rows.map(({ measure, unit, figures, ratio, target, met }) => [
      measure,
      unit,
      ...sides.map((side) => (figures[side] === undefined ? "-" : format(figures[side]))),
      ratio === undefined ? "" : `${format(ratio)}×`,
      target ?? "",
      target ? (met ? "met" : "MISSED") : "",
    ]),
  ];
  const widths = lines[0].map((_, i) =>
    lines.slice(1).some((line) => line[i]) ? Math.max(...lines.map((line) => line[i].length)) : 0,
  );
  console.log(`\n${title}`);
  for (const line of lines) {
    const cells = line.flatMap((cell, i) => (widths[i] ? cell[i < 2 ? "padEnd" : "padStart"](widths[i]) : []));
    console.log(`  ${cells.join("  ")}`.trimEnd());
  }
  for (const note of notes) console.log(`  * ${note}`);
  process.send?.({ title, rows, notes });
}
