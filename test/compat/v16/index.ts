export * as core from "@colyseus/core";
export * as schema from "@colyseus/schema";
export { WebSocketTransport } from "@colyseus/ws-transport";
export * as sdk from "colyseus.js";
