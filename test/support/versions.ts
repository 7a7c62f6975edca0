// biome-ignore-all lint/suspicious/noExplicitAny: the four generations of Colyseus share no types
import { type Simulation, type SimulationOptions, simulateRoom } from "colyseus-netcode/testing";
import * as v15 from "../compat/v15/index.js";
import * as v16 from "../compat/v16/index.js";
import * as v17 from "../compat/v17/index.js";
import * as v18 from "../compat/v18/index.js";
import { defineSchema } from "./define-schema.js";
import { serve } from "./serve.js";

export type VersionName = "0.15" | "0.16" | "0.17" | "0.18";

// From 0.17 on, the client logs every step of a reconnection.
const info = console.info;
console.info = (...args) => String(args[0]).startsWith("[Colyseus reconnection]") || info(...args);

export function describeVersion(
  name: VersionName,
  modules: Record<"core" | "schema" | "sdk" | "WebSocketTransport", any>,
) {
  const { core, schema, sdk, WebSocketTransport } = modules;
  return {
    name,
    core,
    schema,
    sdk,
    WebSocketTransport,
    Room: core.Room,
    defineSchema: (fields: Record<string, any>, defaults?: Record<string, any>) =>
      defineSchema(schema, fields, defaults),
    simulate: (RoomClass: any, options?: Partial<SimulationOptions<any>>): Promise<Simulation<any, any>> =>
      simulateRoom(RoomClass, { sdk, server: core, ...options }),
    serve: (roomClasses: Record<string, any>) => serve(modules, roomClasses),
  };
}

/** Every supported generation of Colyseus, each with its own modules. All four can run in one process. */
export const versions = [
  describeVersion("0.15", v15),
  describeVersion("0.16", v16),
  describeVersion("0.17", v17),
  describeVersion("0.18", v18),
];

export type Version = (typeof versions)[number];

export function version(name: VersionName): Version {
  const found = versions.find((candidate) => candidate.name === name);
  if (!found) throw new Error(`There is no Colyseus ${name} here.`);
  return found;
}
