import * as three from "three";
import { type Block, blocks, liftBlock, type Place } from "../map.js";
import { cuboid, glowing, group, matte, paint } from "./meshes.js";

/** A square panel with a seam round it. */
function panelled(
  face: string,
  seam: string,
  across: number,
  down: number,
  detail?: (pen: CanvasRenderingContext2D) => void,
) {
  const map = paint(128, 128, (pen) => {
    pen.fillStyle = seam;
    pen.fillRect(0, 0, 128, 128);
    pen.fillStyle = face;
    pen.fillRect(1, 1, 126, 126);
    detail?.(pen);
  });
  map.wrapS = map.wrapT = three.RepeatWrapping;
  map.repeat.set(across, down);
  map.anisotropy = 4;
  return new three.MeshLambertMaterial({ map });
}

function braces(pen: CanvasRenderingContext2D) {
  pen.strokeStyle = "#c9661f";
  pen.lineWidth = 12;
  pen.stroke(new Path2D("M6 6H122V122H6ZM6 6L122 122M122 6L6 122"));
}

function chevrons(pen: CanvasRenderingContext2D) {
  pen.strokeStyle = "#272c55";
  pen.lineWidth = 12;
  pen.stroke(new Path2D("M30 60L64 28L98 60M30 100L64 68L98 100"));
}

const SKINS: Record<Block["kind"], three.Material> = {
  floor: panelled("#b9b3c9", "#8d88ab", 19, 19),
  wall: panelled("#5d69ad", "#414a8a", 12, 1),
  tower: panelled("#e9e4f0", "#a9a4c6", 1, 3),
  deck: panelled("#414a85", "#2c3263", 3, 3),
  barrier: panelled("#2aa9b0", "#1b7885", 3, 1),
  lift: panelled("#ffd166", "#c9661f", 1, 2, chevrons),
  crate: panelled("#f59b3a", "#a04f17", 1, 1, braces),
};
const DARK = matte("#272c55");
const CYAN = glowing("#6ffff0");
const PINK = glowing("#ff7ab8");

/** Bands round a block, each as [material, share of its height, thickness]. */
const BANDS: Partial<Record<Block["kind"], [three.Material, number, number][]>> = {
  wall: [
    [DARK, 0.04, 0.28],
    [CYAN, 0.8, 0.07],
    [DARK, 0.96, 0.3],
  ],
  tower: [
    [DARK, 0.05, 0.5],
    [PINK, 0.78, 0.12],
    [DARK, 0.92, 0.8],
  ],
  deck: [[CYAN, 0.7, 0.07]],
  barrier: [
    [DARK, 0.08, 0.2],
    [matte("#f2f0fa"), 0.95, 0.14],
  ],
};

/** The map's blocks, drawn at exactly the size at which they stop players and shots. */
export function buildLevel(): three.Group {
  const level = group();
  for (const { kind, at, size } of blocks) {
    level.add(cuboid(SKINS[kind], size, at));
    for (const [material, share, thickness] of BANDS[kind] ?? []) {
      level.add(cuboid(material, [size[0] + 0.03, thickness, size[2] + 0.03], [at[0], share * size[1], at[2]]));
    }
  }
  for (const mesh of level.children) mesh.castShadow = mesh.receiveShadow = true;

  const markings = new three.MeshLambertMaterial({ color: "#fff2d8" });
  for (const radius of [5.6, 13]) {
    const ring = new three.Mesh(new three.RingGeometry(radius, radius + 0.18, 64), markings);
    ring.rotation.x = -Math.PI / 2;
    ring.position.y = 0.01;
    ring.receiveShadow = true;
    level.add(ring);
  }
  return level;
}

/** A lift's column. Its cap stands proud of the floor, so that it shows at the bottom too. */
export class LiftModel {
  readonly root = group();

  constructor() {
    const { at, size } = liftBlock({ x: 0, y: 0, z: 0 });
    this.root.add(
      cuboid(SKINS.lift, size, at),
      cuboid(CYAN, [size[0] + 0.03, 0.16, size[2] + 0.03], [0, -0.065, 0]),
      cuboid(DARK, [size[0] - 0.3, 0.05, size[2] - 0.3], [0, 0, 0]),
    );
  }

  draw({ x, y, z }: Place): void {
    this.root.position.set(x, y, z);
  }

  dispose(): void {
    this.root.removeFromParent();
  }
}

/** The height of the surface under a point. */
export function groundUnder({ x, z }: Place, lifts: Iterable<Place>): number {
  const below = [...blocks, ...Array.from(lifts, liftBlock)].filter(
    ({ at, size }) => Math.abs(x - at[0]) < size[0] / 2 && Math.abs(z - at[2]) < size[2] / 2,
  );
  return Math.max(0, ...below.map(({ at, size }) => at[1] + size[1] / 2));
}
