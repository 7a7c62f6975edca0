// Every side runs on Colyseus 0.18, so that only the netcode differs.
import { simulateRoom } from "colyseus-netcode/testing";
import { core, schema, sdk } from "../compat/v18/index.js";
import { defineSchema } from "../support/define-schema.js";

export { core, sdk, WebSocketTransport } from "../compat/v18/index.js";

// Room for 10,000 entities in one message.
schema.Encoder.BUFFER_SIZE = 1 << 20;

export const { Room } = core;
export const { Predict } = sdk;

export const schemaOf = (fields) => defineSchema(schema, fields);

export const simulate = (RoomClass, seed = 1, options = {}, datagrams = false) =>
  simulateRoom(RoomClass, { sdk, server: core, seed, options, datagrams });
