import { createRequire } from "node:module";

// The ES module build of 0.15's server does not load in Node.
const require = createRequire(import.meta.url);

export const core = require("@colyseus/core");
export const schema = require("@colyseus/schema");
export const sdk = require("colyseus.js");
export const { WebSocketTransport } = require("@colyseus/ws-transport");
