import type { NetcodeDefinition } from "../../src/definition/definition.js";
import { dot, offset } from "../../src/geometry/vector.js";
import { isFlat } from "./drawn-hitboxes.js";
import { formatDistance } from "./explain.js";
import { anchorOf, basisAbout, type Point, type Point2, silhouette } from "./shape-points.js";
import type { InspectedShot } from "./shots.js";
import { COLOURS, FONT, type Surface } from "./theme.js";

/** A flat view of the world. `y` points down the picture. */
interface Camera {
  readonly label: string;
  readonly x: Point;
  readonly y: Point;
}

const LAYERS = ["arrived", "rewound", "drawn"] as const;
const MARGIN = 20;

/** Draws a shot: down the barrel and from above, or in a 2D game's own plane. */
export function drawShot({ context, width, height }: Surface, shot: InspectedShot, game: NetcodeDefinition): void {
  const ray = shot.report?.verdicts[0].ray;
  if (!ray) return;
  const up = "xyz".indexOf(game.up);
  const [, right, above] = basisAbout(ray.direction, up);
  const [ahead] = basisAbout(ray.direction.map((value, axis) => (axis === up ? 0 : value)) as never, up);
  const negate = (vector: Point) => offset([0, 0, 0], vector, -1);
  const cameras: Camera[] = isFlat(game)
    ? [{ label: "", x: [1, 0, 0], y: [0, 1, 0] }]
    : [
        { label: "Down the barrel", x: right, y: negate(above) },
        { label: "From above", x: right, y: negate(ahead) },
      ];
  const each = width / cameras.length;
  cameras.forEach((camera, index) => {
    context.save();
    context.translate(index * each, 0);
    context.beginPath();
    context.rect(0, 0, each, height);
    context.clip();
    drawView({ context, width: each, height }, shot, camera);
    context.fillStyle = COLOURS.panel;
    if (index > 0) context.fillRect(0, 0, 2, height);
    context.restore();
  });
}

function drawView({ context, width, height }: Surface, { report, entities }: InspectedShot, camera: Camera): void {
  const verdicts = (report?.verdicts ?? []).flatMap(({ ray, ...rest }) => (ray ? { ...rest, ...ray } : []));
  const { origin, direction, length = Infinity } = verdicts[0];
  const project = (point: Point): Point2 => {
    const from = offset(point, origin, -1);
    return [dot(from, camera.x), dot(from, camera.y)];
  };
  const outlines = entities.map((entity) =>
    LAYERS.map((layer) => entity[layer].map((shape) => silhouette(shape, origin, camera.x, camera.y))),
  );

  // The picture frames the first entity at all three moments, and the ray where it passes that entity or ends.
  const [shape] = entities[0]?.rewound ?? [];
  const beside = shape && dot(offset(anchorOf(shape), origin, -1), direction);
  const passes = shape ? Math.max(0, Math.min(length, beside)) : length < Infinity ? length : 1;
  const framed = [...(shape ? outlines[0].flat(2) : [project(origin)]), project(offset(origin, direction, passes))];
  const [[x0, x1], [y0, y1]] = [0, 1].map((axis) => {
    const values = framed.map((point) => point[axis]);
    return [Math.min(...values), Math.max(...values)];
  });
  const least = Math.max(x1 - x0, y1 - y0) > 1e-6 * passes ? 0 : passes / 5 || 1;
  const scale = Math.min((width - 2 * MARGIN) / (x1 - x0 + least), (height - 2 * MARGIN) / (y1 - y0 + least));
  const toPixels = ([x, y]: Point2): Point2 => [
    width / 2 + (x - (x0 + x1) / 2) * scale,
    height / 2 + (y - (y0 + y1) / 2) * scale,
  ];
  const trace = (points: Point2[]) => {
    context.beginPath();
    for (const point of points) context.lineTo(...toPixels(point));
  };

  for (let index = outlines.length - 1; index >= 0; index--) {
    LAYERS.forEach((layer, place) => {
      context.strokeStyle = context.fillStyle = COLOURS[layer];
      context.lineWidth = layer === "rewound" ? 2 : 1.25;
      context.setLineDash(layer === "drawn" ? [4, 4] : []);
      const alpha = index === 0 ? 1 : 0.35;
      for (const outline of outlines[index][place]) {
        trace(outline);
        context.closePath();
        context.globalAlpha = layer === "rewound" ? 0.22 * alpha : 0;
        context.fill();
        context.globalAlpha = alpha;
        context.stroke();
      }
    });
  }

  context.setLineDash([]);
  const far = passes + (2 * (width + height)) / scale;
  for (const verdict of [...verdicts].reverse()) {
    const isFirst = verdict === verdicts[0];
    const reach = verdict.length ?? Infinity;
    context.strokeStyle = context.fillStyle = verdict.outcome === "hit" ? COLOURS.good : COLOURS.bad;
    context.globalAlpha = isFirst ? 1 : 0.55;
    context.lineWidth = isFirst ? 1.5 : 1;
    const at = (distance: number) => project(offset(verdict.origin, verdict.direction, distance));
    // Down the barrel, a pellet is a dot where it passes the target.
    const isEndOn = Math.hypot(dot(direction, camera.x), dot(direction, camera.y)) < 1e-4;
    trace([at(0), at(Math.min(reach, far))]);
    if (!isEndOn) context.stroke();
    if (!isEndOn && reach > far) continue;
    const [x, y] = toPixels(at(isEndOn ? passes : reach));
    context.beginPath();
    context.arc(x, y, 2.5, 0, 2 * Math.PI);
    context.fill();
    if (!isEndOn || !isFirst) continue;
    context.beginPath();
    context.arc(x, y, 7, 0, 2 * Math.PI);
    context.stroke();
  }

  const unit = 10 ** Math.floor(Math.log10(60 / scale));
  const bar = ([5, 2].find((times) => times * unit * scale <= 60) ?? 1) * unit;
  context.globalAlpha = 1;
  context.font = `10px ${FONT}`;
  context.fillStyle = COLOURS.dim;
  context.fillText(camera.label, 7, 14);
  context.fillRect(7, height - 9, bar * scale, 1.5);
  context.fillText(formatDistance(bar), 11 + bar * scale, height - 5);
}
