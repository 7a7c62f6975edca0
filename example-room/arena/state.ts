import { MapSchema, Metadata, Schema } from "@colyseus/schema";
import { MAGAZINES, type Weapon } from "./weapons.js";

// Ordinary Schema classes. `declare` with `setFields` does what `@type()` does, and needs no compiler settings.

export class Player extends Schema {
  declare name: string;
  declare hue: number;
  declare x: number;
  declare y: number;
  declare z: number;
  /** The lift that the player stands on, or "". On one, x, y and z are relative to it. */
  declare on: string;
  declare yaw: number;
  declare pitch: number;
  declare crouched: boolean;
  declare weapon: Weapon;
  declare alive: boolean;
  declare hp: number;
  declare kills: number;
  declare deaths: number;

  // Predicted but not in the schema, so these go to their owner alone.
  vx = 0;
  vy = 0;
  vz = 0;
  grounded = true;
  ammo = { ...MAGAZINES };
  /** Until the weapon can fire again, and until its magazine is full. */
  waitTicks = 0;
  reloadTicks = 0;

  // The server's own.
  respawnAtMs = 0;

  constructor(name = "", hue = 0) {
    super();
    Object.assign(this, { name, hue, pitch: 0, weapon: "rifle", kills: 0, deaths: 0 });
  }
}
Metadata.setFields(Player, {
  name: "string",
  hue: "uint16",
  x: "float32",
  y: "float32",
  z: "float32",
  on: "string",
  yaw: "float32",
  pitch: "float32",
  crouched: "boolean",
  weapon: "string",
  alive: "boolean",
  hp: "uint8",
  kills: "uint32",
  deaths: "uint32",
});

/** A rocket or a lift. */
export class Thing extends Schema {
  declare x: number;
  declare y: number;
  declare z: number;
}
Metadata.setFields(Thing, { x: "float32", y: "float32", z: "float32" });

export class Ball extends Schema {
  declare x: number;
  declare y: number;
  declare z: number;
  declare vx: number;
  declare vz: number;
}
Metadata.setFields(Ball, { x: "float32", y: "float32", z: "float32", vx: "float32", vz: "float32" });

export class Arena extends Schema {
  declare players: MapSchema<Player>;
  declare rockets: MapSchema<Thing>;
  declare lifts: MapSchema<Thing>;
  declare balls: MapSchema<Ball>;

  constructor() {
    super();
    this.players = new MapSchema();
    this.rockets = new MapSchema();
    this.lifts = new MapSchema();
    this.balls = new MapSchema();
  }
}
Metadata.setFields(Arena, {
  players: { map: Player },
  rockets: { map: Thing },
  lifts: { map: Thing },
  balls: { map: Ball },
});
