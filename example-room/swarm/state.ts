import { MapSchema, Metadata, Schema, view } from "@colyseus/schema";
import type { Body, World } from "./game.js";

/** Streamed entities are plain objects in plain maps. Schema carries only what seldom changes. */
export class StreamedWorld extends Schema implements World {
  declare kills: number;
  players = new Map<string, Body>();
  mobs = new Map<string, Body>();

  make = (body: Body): Body => body;
}
Metadata.setFields(StreamedWorld, { kills: "uint32" });

// The same world without streaming, for the panel to compare.

class SchemaBody extends Schema {
  declare x: number;
  declare y: number;
  declare yaw: number;
}
Metadata.setFields(SchemaBody, { x: "float32", y: "float32", yaw: "float32" });

export class SchemaWorld extends Schema implements World {
  declare kills: number;
  declare players: MapSchema<Body>;
  declare mobs: MapSchema<Body>;

  make = (body: Body): Body => Object.assign(new SchemaBody(), body);

  constructor() {
    super();
    Object.assign(this, { players: new MapSchema(), mobs: new MapSchema() });
  }
}
Metadata.setFields(SchemaWorld, { kills: "uint32", players: { map: SchemaBody }, mobs: { map: SchemaBody } });
for (const field of ["players", "mobs"]) view()(SchemaWorld.prototype, field);
