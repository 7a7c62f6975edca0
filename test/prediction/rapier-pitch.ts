// Cars and balls in one Rapier world on each side, as the manual has it. The benchmark plays it too.
import RAPIER from "@dimforge/rapier3d-deterministic-compat";
import { axis, defineNetcode, track, typed } from "colyseus-netcode";
import { withNetcode } from "colyseus-netcode/server";

await RAPIER.init();

const FIELDS = ["x", "y", "z", "qx", "qy", "qz", "qw", "vx", "vy", "vz", "wx", "wy", "wz"];

export function addRigid(world, type) {
  const isCar = type === "cars";
  const desc = RAPIER.RigidBodyDesc.dynamic().setCanSleep(false);
  const rigid = world.createRigidBody(desc.setLinearDamping(isCar ? 3 : 0.8).enabledRotations(!isCar, true, !isCar));
  const shape = isCar ? RAPIER.ColliderDesc.cuboid(1, 0.5, 1).setFriction(0) : RAPIER.ColliderDesc.ball(0.5);
  world.createCollider(shape.setRestitution(isCar ? 0 : 0.6), rigid);
  return rigid;
}

export function makeLevel() {
  const world = new RAPIER.World({ x: 0, y: -10, z: 0 });
  world.createCollider(RAPIER.ColliderDesc.cuboid(200, 0.5, 200).setTranslation(0, -0.5, 0));
  return world;
}

export class Physics {
  world = makeLevel();
  pools = Object.entries({ cars: 4, balls: 8 }).map(([type, count]) => ({
    type,
    rigids: Array.from({ length: count }, () => addRigid(this.world, type)),
  }));

  step(shared, dt) {
    const { world, pools } = this;
    // A step of no length with every body off makes the engine forget its contacts, which no correction could restore.
    for (const { rigids } of pools) for (const rigid of rigids) rigid.setEnabled(false);
    world.timestep = 0;
    world.step();
    const pairs = pools.flatMap(({ type, rigids }) => [...shared[type].values()].map((body, i) => [body, rigids[i]]));
    for (const [{ x, y, z, qx, qy, qz, qw, vx, vy, vz, wx, wy, wz }, rigid] of pairs) {
      rigid.setEnabled(true);
      rigid.setTranslation({ x, y, z }, true);
      rigid.setRotation({ x: qx, y: qy, z: qz, w: qw }, true);
      rigid.setLinvel({ x: vx, y: vy, z: vz }, true);
      rigid.setAngvel({ x: wx, y: wy, z: wz }, true);
    }
    world.timestep = dt;
    world.step();
    for (const [body, rigid] of pairs) {
      ({ x: body.x, y: body.y, z: body.z } = rigid.translation());
      ({ x: body.qx, y: body.qy, z: body.qz, w: body.qw } = rigid.rotation());
      ({ x: body.vx, y: body.vy, z: body.vz } = rigid.linvel());
      ({ x: body.wx, y: body.wy, z: body.wz } = rigid.angvel());
    }
  }
}

export function driveCar(car, { driveX, driveY }, { dt }) {
  car.vx += driveX * 18 * dt;
  car.vz += driveY * 18 * dt;
}

export function defineRapierPitch() {
  const shape = { position: FIELDS.slice(0, 3), rotation: { quaternion: FIELDS.slice(3, 7) }, teleportDistance: 5 };
  const predict = { fields: FIELDS, shared: true };
  return defineNetcode({
    input: { driveX: axis(), driveY: axis() },
    context: typed(),
    entities: {
      cars: track((state) => state.cars, { ...shape, predict: { ...predict, step: driveCar } }),
      balls: track((state) => state.balls, { ...shape, predict }),
    },
    step: (world, { dt, context }) => context.step(world, dt),
  });
}

export const restingAt = (place) => ({
  ...Object.fromEntries(FIELDS.map((name) => [name, 0])),
  y: 0.5,
  qw: 1,
  ...place,
});

export const rapierSchema = (v) => v.defineSchema(Object.fromEntries(FIELDS.map((name) => [name, "float32"])));

/** A client joins with the place of its car. */
export function rapierRoom(v, game) {
  const Body = rapierSchema(v);
  const State = v.defineSchema({ cars: { map: Body }, balls: { map: Body } });
  return class extends withNetcode(v.Room, game) {
    onCreate() {
      this.setState(new State());
      this.netcode.setContext(new Physics());
    }

    onJoin(client, place) {
      this.add("cars", client.sessionId, place);
    }

    add(type, id, place) {
      return this.state[type].set(id, new Body(restingAt(place))).get(id);
    }
  };
}
