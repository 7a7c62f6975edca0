// node scripts/bench-chart.js RESULTS.json > docs/images/benchmarks.svg
// Draws the main costs beside the peer's, from the output of `npm run bench -- --json`.
import { readFileSync } from "node:fs";

const { tables } = JSON.parse(readFileSync(process.argv[2], "utf8"));
const rows = tables.flatMap((table) => table.rows).filter(({ ratio, target }) => ratio && target?.endsWith("×"));

const [LEFT, WIDTH, TOP, ROW] = [330, 440, 56, 24];
const DECADES = 3;
const x = (ratio) => LEFT + (WIDTH * Math.log10(Math.max(1, ratio))) / DECADES;
const bottom = TOP + ROW * rows.length;
const text = (left, top, words, anchor = "start") =>
  `<text x="${left.toFixed(1)}" y="${top}" text-anchor="${anchor}">${words.replaceAll("&", "&amp;").replaceAll("<", "&lt;")}</text>`;

const grid = Array.from({ length: DECADES + 1 }, (_, power) => [
  `<path d="M${x(10 ** power).toFixed(1)} ${TOP - 4}V${bottom}" stroke="#d0d7de"/>`,
  text(x(10 ** power), bottom + 16, `${10 ** power}×`, "middle"),
]);
const bars = rows.map(({ measure, ratio }, index) => {
  const top = TOP + ROW * index;
  return [
    text(LEFT - 10, top + 14, measure, "end"),
    `<rect x="${LEFT}" y="${top + 2}" width="${(x(ratio) - LEFT).toFixed(1)}" height="16" fill="#2f81b7"/>`,
    text(x(ratio) + 6, top + 14, `${Number(ratio.toPrecision(3))}×`),
  ];
});

console.log(
  [
    `<svg xmlns="http://www.w3.org/2000/svg" width="800" height="${bottom + 28}" font-family="sans-serif" font-size="12" fill="#1f2328">`,
    "<title>Cost beside Colyseus 0.18's own netcode</title>",
    '<rect width="100%" height="100%" fill="#fff"/>',
    text(400, 22, "The cost of Colyseus 0.18's own netcode, divided by ours. Longer is better.", "middle"),
    text(400, 40, "The scale is logarithmic.", "middle"),
    ...grid.flat(),
    ...bars.flat(),
    "</svg>",
  ].join("\n"),
);
