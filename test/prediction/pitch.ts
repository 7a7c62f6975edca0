// Cars that push each other and a ball, in plain maths. The benchmark plays it too.
import { axis, button, defineNetcode, sphere, track } from "colyseus-netcode";
import { withNetcode } from "colyseus-netcode/server";

export const [CAR, BALL] = [1, 0.5];
export const FIELDS = ["x", "y", "vx", "vy"];
export const CAR_DRAG = 3;
const HALF_WIDTH = 30;

export function drive(car, input, { dt }) {
  car.vx += input.driveX * 18 * dt;
  car.vy += input.driveY * 18 * dt;
}

export function move(body, drag, dt) {
  for (const [at, speed] of [
    ["x", "vx"],
    ["y", "vy"],
  ]) {
    body[speed] *= 1 - drag * dt;
    body[at] += body[speed] * dt;
    if (Math.abs(body[at]) > HALF_WIDTH && body[at] * body[speed] > 0) body[speed] *= -1;
  }
}

/** `share` is how much of the overlap and the impulse `b` takes. Returns whether they met. */
function collide(a, b, reach, share, bounce) {
  const [dx, dy] = [b.x - a.x, b.y - a.y];
  const distance = Math.sqrt(dx * dx + dy * dy);
  if (distance >= reach || distance === 0) return false;
  const [nx, ny] = [dx / distance, dy / distance];
  const closing = Math.max(0, (a.vx - b.vx) * nx + (a.vy - b.vy) * ny) * (1 + bounce);
  for (const [body, part] of [
    [a, share - 1],
    [b, share],
  ]) {
    body.x += nx * (reach - distance) * part;
    body.y += ny * (reach - distance) * part;
    body.vx += nx * closing * part;
    body.vy += ny * closing * part;
  }
  return closing > 0;
}

export function stepPitch(world, context) {
  for (const car of world.cars.values()) move(car, CAR_DRAG, context.dt);
  collideAll(world, context);
}

export function collideAll(world, { dt, effect = (..._) => {} }) {
  const cars = [...world.cars.values()];
  for (const [i, car] of cars.entries()) for (const other of cars.slice(i + 1)) collide(car, other, 2 * CAR, 0.5, 0);
  for (const ball of world.balls.values()) {
    move(ball, 0.8, dt);
    for (const car of cars) if (collide(car, ball, CAR + BALL, 0.9, 0.6)) effect("kick", undefined, ball);
  }
}

/** `cars` and `balls` add to their tracks. */
export function definePitch({
  cars = {},
  balls = {},
  step = drive,
  worldStep = stepPitch,
  entities = {},
  ...rest
} = {}) {
  return defineNetcode({
    input: { driveX: axis(), driveY: axis(), fire: button() },
    entities: {
      cars: track((state) => state.cars, {
        position: ["x", "y"],
        hitboxes: { body: sphere({ radius: CAR }) },
        predict: { fields: FIELDS, shared: true, step },
        ...cars,
      }),
      balls: track((state) => state.balls, {
        position: ["x", "y"],
        hitboxes: { body: sphere({ radius: BALL }) },
        predict: { fields: FIELDS, shared: true },
        ...balls,
      }),
      ...entities,
    },
    step: worldStep,
    ...rest,
  });
}

/** Velocities are outside the schema. A client joins with the place of its car. */
export function pitchRoom(v, game, { options = {}, setup = (_room) => {} } = {}) {
  const Body = v.defineSchema({ x: "number", y: "number" });
  const State = v.defineSchema({ cars: { map: Body }, balls: { map: Body }, posts: { map: Body } });
  return class extends withNetcode(v.Room, game, options) {
    onCreate() {
      this.setState(new State());
      setup(this);
    }

    onJoin(client, place) {
      if (!place.watches) this.add("cars", client.sessionId, place);
    }

    async onLeave(client, how) {
      if (how !== true && how !== 4000) await this.allowReconnection(client, 60).catch(() => {});
      else this.state.cars.delete(client.sessionId);
    }

    add(type, id, values = {}) {
      return this.state[type].set(id, new Body({ vx: 0, vy: 0, ...values })).get(id);
    }
  };
}

/** How far a car at rest is pushed by one that drives at it for `ticks`, with no netcode. */
export function rammedAlone(gap, ticks) {
  const [rammer, idle] = [0, gap].map((x) => ({ x, y: 0, vx: 0, vy: 0 }));
  const world = { cars: new Map(Object.entries({ rammer, idle })), balls: new Map() };
  for (let tick = 0; tick < ticks + 120; tick++) {
    drive(rammer, { driveX: tick < ticks ? 1 : 0, driveY: 0 }, { dt: 1 / 60 });
    stepPitch(world, { dt: 1 / 60 });
  }
  return idle.x - gap;
}

/** The stick that takes a car at the ball, in eight directions as keys would. */
export function chase(car, ball) {
  const [dx, dy] = [ball.x - car.x, ball.y - car.y];
  const length = Math.hypot(dx, dy) || 1;
  return { driveX: Math.round((1.3 * dx) / length), driveY: Math.round((1.3 * dy) / length) };
}

/** By more than a tenth of the ball's radius. */
export const isInside = (car, ball) => Math.hypot(ball.x - car.x, ball.y - car.y) < CAR + 0.9 * BALL;

/** Of all that a client predicts. */
export const correctionsOf = ({ stats }) => stats.corrections + stats.sharedCorrections;
