import type { Entities, EventData } from "colyseus-netcode";
import { type Body, type Game, MOB_RADIUS, PLAYER_RADIUS, SIGHT } from "../game.js";
import { TILE, wallTiles } from "../map.js";

const TRACER_MS = 250;
const COLORS = {
  floor: "#232850",
  shade: "#0c0e20",
  wall: "#5a629e",
  mob: "#ffc857",
  other: "#ff5470",
  own: "#5ff2dc",
};

/** Draws the world from above, round the player. It draws all that it is given, even in shadow, as a wall hack would. */
export class SwarmView {
  private readonly context: CanvasRenderingContext2D;
  private tracers: (EventData<Game, "fired"> & { atMs: number })[] = [];

  constructor(private readonly canvas: HTMLCanvasElement) {
    const context = canvas.getContext("2d");
    if (!context) throw new Error("This browser has no 2D canvas.");
    this.context = context;
  }

  fired(shot: EventData<Game, "fired">): void {
    this.tracers.push({ ...shot, atMs: performance.now() });
  }

  draw(nowMs: number, { players, mobs }: Entities<Game>, own: Body): void {
    const { canvas, context } = this;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const scale = Math.min(canvas.width, canvas.height) / (2.05 * SIGHT);
    context.setTransform(scale, 0, 0, scale, canvas.width / 2 - own.x * scale, canvas.height / 2 - own.y * scale);
    this.drawLevel(own);
    this.drawBodies(mobs.values(), MOB_RADIUS, COLORS.mob);
    this.drawBodies(players.values(), PLAYER_RADIUS, COLORS.other);
    this.drawBodies([own], PLAYER_RADIUS, COLORS.own);
    this.tracers = this.tracers.filter(({ atMs }) => nowMs - atMs < TRACER_MS);
    context.strokeStyle = "#fff";
    context.lineWidth = 0.15;
    for (const { from, to, hit, atMs } of this.tracers) {
      const age = Math.max(0, nowMs - atMs) / TRACER_MS;
      context.globalAlpha = 1 - age;
      context.beginPath();
      context.moveTo(from[0], from[1]);
      context.lineTo(to[0], to[1]);
      context.moveTo(to[0] + 2 * age, to[1]);
      if (hit) context.arc(to[0], to[1], 2 * age, 0, 2 * Math.PI);
      context.stroke();
    }
  }

  private drawLevel(own: Body): void {
    const { context } = this;
    const near = wallTiles.filter(({ x, y }) => Math.hypot(x - own.x, y - own.y) < 1.1 * SIGHT);
    context.fillStyle = COLORS.floor;
    context.beginPath();
    context.arc(own.x, own.y, SIGHT, 0, 2 * Math.PI);
    context.fill();
    // A tile's shadow is that of its two diagonals. All are wound one way, so that they add up in one path.
    context.fillStyle = COLORS.shade;
    context.beginPath();
    for (const { x, y } of near) {
      for (const slope of [1, -1]) {
        const ends = [-TILE / 2, TILE / 2].map((step) => [x + step - own.x, y + slope * step - own.y]);
        const [a, b] = ends[0][0] * ends[1][1] > ends[0][1] * ends[1][0] ? ends : ends.reverse();
        context.moveTo(own.x + a[0], own.y + a[1]);
        context.lineTo(own.x + b[0], own.y + b[1]);
        for (const [dx, dy] of [b, a]) context.lineTo(own.x + 100 * dx, own.y + 100 * dy);
      }
    }
    context.fill();
    context.fillStyle = COLORS.wall;
    context.beginPath();
    for (const { x, y } of near) context.rect(x - TILE / 2, y - TILE / 2, TILE, TILE);
    context.fill();
  }

  /** Each is a drop that points the way that it faces. */
  private drawBodies(bodies: Iterable<Body>, radius: number, color: string): void {
    const { context } = this;
    context.fillStyle = color;
    context.beginPath();
    for (const { x, y, yaw } of bodies) {
      context.moveTo(x + 2 * radius * Math.cos(yaw), y + 2 * radius * Math.sin(yaw));
      context.arc(x, y, radius, yaw + Math.PI / 3, yaw - Math.PI / 3);
    }
    context.fill();
  }
}
