import * as z from "zod/mini";
import { BOT } from "../bot.js";
import { DASH_TICKS, type Striker, WINNING_SCORE, type World } from "../game.js";
import { PUCK_RADIUS, RINK, STRIKER_RADIUS } from "../rink.js";
import { Sparks } from "./sparks.js";

const { halfWidth, halfHeight, halfGoal } = RINK;
const TRAIL_MS = 220;
const MIN_TEXT_PX = 12;
const BURSTS: Record<string, [count: number, speed: number]> = {
  bounce: [8, 4],
  dash: [12, 4],
  strike: [18, 7],
  goal: [140, 15],
};

interface Point {
  x: number;
  y: number;
}

/** The data of every effect. */
export const Spot = z.object({ x: z.number(), y: z.number(), side: z.number() });

export const colorOf = (side: number) => (side < 0 ? "#5ff2dc" : side > 0 ? "#ff7ab8" : "#ffd166");

function circle({ x, y }: Point, radius: number, turns = 1): Path2D {
  const path = new Path2D();
  path.arc(x, y, radius, -Math.PI / 2, (2 * turns - 0.5) * Math.PI);
  return path;
}

/** Draws a world. It knows nothing of the network, so it can as well draw a replay. */
export class DuelView {
  private readonly pen: CanvasRenderingContext2D;
  private readonly sparks = new Sparks();
  private trail: (Point & { atMs: number })[] = [];
  private shake = 0;
  private lastMs = 0;

  constructor(private readonly canvas: HTMLCanvasElement) {
    const pen = canvas.getContext("2d");
    if (!pen) throw new Error("This browser cannot draw on a canvas.");
    this.pen = pen;
    new ResizeObserver(() => {
      canvas.width = canvas.clientWidth * devicePixelRatio;
      canvas.height = canvas.clientHeight * devicePixelRatio;
    }).observe(canvas);
  }

  effect(name: string, spot: Point & { side: number }): void {
    this.sparks.burst(spot, colorOf(spot.side), ...BURSTS[name]);
    if (name === "goal") this.shake = 0.25;
  }

  draw(nowMs: number, { strikers, puck, pauseTicks }: World, viewerId: string): void {
    const { pen, canvas } = this;
    const dt = Math.max(0, Math.min(0.1, (nowMs - this.lastMs) / 1000));
    const scale = Math.min(canvas.width / (2 * halfWidth + 2), canvas.height / (2 * halfHeight + 4));
    this.lastMs = nowMs;
    this.shake *= Math.exp(-7 * dt);
    pen.reset();
    pen.setTransform(scale, 0, 0, scale, canvas.width / 2, canvas.height / 2 + 0.7 * scale);
    pen.translate(this.shake * Math.sin(nowMs / 13), this.shake * Math.cos(nowMs / 17));
    pen.lineCap = "round";
    this.drawRink();

    this.trail = pauseTicks > 0 ? [] : this.trail.filter(({ atMs }) => nowMs - atMs < TRAIL_MS);
    this.trail.push({ x: puck.x, y: puck.y, atMs: nowMs });
    for (const past of this.trail) {
      this.fill(circle(past, PUCK_RADIUS * (1 - (nowMs - past.atMs) / TRAIL_MS)), "#ffd16630");
    }
    if (pauseTicks === 0) this.fill(circle(puck, PUCK_RADIUS), "#fff3d6");
    this.neon(circle(puck, PUCK_RADIUS), colorOf(0), 0.05);
    for (const striker of strikers) this.drawStriker(striker, viewerId);
    this.sparks.draw(pen, dt);

    const winner = strikers.find(({ score }) => score >= WINNING_SCORE);
    if (winner) this.text(`${labelOf(winner, viewerId)} WON`, 0, -2.4, 1.2, colorOf(winner.side));
    this.text(`FIRST TO ${WINNING_SCORE}`, 0, -halfHeight - 1.8, 0.3, "#b4b9d6");
  }

  private drawRink(): void {
    const { pen } = this;
    const outline = new Path2D();
    outline.roundRect(-halfWidth, -halfHeight, 2 * halfWidth, 2 * halfHeight, PUCK_RADIUS);
    const ice = pen.createLinearGradient(-halfWidth, 0, halfWidth, 0);
    for (const [k, color] of ["#123a52", "#171b42", "#40194f"].entries()) ice.addColorStop(k / 2, color);
    this.fill(outline, ice);
    pen.fillStyle = "#ffffff1a";
    for (let x = 0.5 - halfWidth; x < halfWidth; x++) {
      for (let y = 0.5 - halfHeight; y < halfHeight; y++) pen.fillRect(x - 0.025, y - 0.025, 0.05, 0.05);
    }
    const lines = circle({ x: 0, y: 0 }, 1.5);
    lines.addPath(new Path2D(`M0 ${-halfHeight}V${halfHeight}`));
    this.stroke(lines, "#8f9bff55", 0.05);
    this.neon(outline, "#8f9bff", 0.07);
    for (const side of [-1, 1]) {
      const post = `M${side * halfWidth} ${-halfGoal}`;
      const crease = new Path2D(`${post}a${halfGoal} ${halfGoal} 0 0 ${side < 0 ? 1 : 0} 0 ${2 * halfGoal}`);
      this.fill(crease, `${colorOf(side)}1c`);
      this.stroke(crease, `${colorOf(side)}66`, 0.04);
      this.neon(new Path2D(`${post}v${2 * halfGoal}`), colorOf(side), 0.16);
    }
  }

  private drawStriker(striker: Striker, viewerId: string): void {
    const { side, score, dashTicks } = striker;
    const color = colorOf(side);
    this.fill(circle(striker, STRIKER_RADIUS), "#0c0e20");
    this.neon(circle(striker, STRIKER_RADIUS - 0.05), color, 0.1);
    this.stroke(circle(striker, 0.33, 1 - dashTicks / DASH_TICKS), `${color}99`, 0.06);
    this.fill(circle(striker, 0.18), striker.player === viewerId ? "#fff" : color);
    this.text(`${score}`, side * 1.8, -halfHeight - 0.5, 1.2, color);
    this.text(labelOf(striker, viewerId), side * 3.8, -halfHeight - 0.75, 0.42, color);
  }

  private fill(path: Path2D, style: string | CanvasGradient): void {
    this.pen.fillStyle = style;
    this.pen.fill(path);
  }

  private stroke(path: Path2D, color: string, width: number): void {
    Object.assign(this.pen, { strokeStyle: color, lineWidth: width }).stroke(path);
  }

  private neon(path: Path2D, color: string, width: number): void {
    for (const halo of [0.42, 0.26, 0.12]) this.stroke(path, `${color}16`, width + halo);
    this.stroke(path, color, width);
  }

  private text(text: string, x: number, y: number, size: number, color: string): void {
    const { pen } = this;
    // Browsers lay out a font of less than a pixel badly, so it is set large and scaled down.
    pen.save();
    const scale = Math.max(size, (MIN_TEXT_PX * devicePixelRatio) / pen.getTransform().a) / 100;
    pen.transform(scale, 0, 0, scale, x, y);
    Object.assign(pen, { font: "800 100px system-ui, sans-serif", textAlign: "center", fillStyle: color });
    pen.fillText(text, 0, 0);
    pen.restore();
  }
}

function labelOf({ player, side }: Striker, viewerId: string): string {
  if (player === "") return "";
  return player === viewerId ? "YOU" : player === BOT ? "BOT" : side < 0 ? "MINT" : "ROSE";
}
