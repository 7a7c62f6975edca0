const MAX_SPARKS = 600;

interface Spark {
  x: number;
  y: number;
  vx: number;
  vy: number;
  color: string;
  seconds: number;
}

/** They are for show and outside the world, so they may use Math.random. */
export class Sparks {
  private sparks: Spark[] = [];

  burst({ x, y }: { x: number; y: number }, color: string, count: number, speed: number): void {
    for (let k = 0; k < count && this.sparks.length < MAX_SPARKS; k++) {
      const [angle, pace] = [Math.random() * 2 * Math.PI, speed * (0.3 + Math.random())];
      const seconds = 0.25 + (Math.random() * speed) / 20;
      this.sparks.push({ x, y, vx: Math.cos(angle) * pace, vy: Math.sin(angle) * pace, color, seconds });
    }
  }

  draw(pen: CanvasRenderingContext2D, dt: number): void {
    pen.lineWidth = 0.05;
    for (const spark of this.sparks) {
      spark.x += spark.vx * dt;
      spark.y += spark.vy * dt;
      pen.globalAlpha = Math.min(1, 4 * spark.seconds);
      pen.strokeStyle = spark.color;
      pen.beginPath();
      pen.moveTo(spark.x, spark.y);
      pen.lineTo(spark.x - spark.vx * 0.035, spark.y - spark.vy * 0.035);
      pen.stroke();
    }
    pen.globalAlpha = 1;
    this.sparks = this.sparks.filter((spark) => (spark.seconds -= dt) > 0);
  }
}
