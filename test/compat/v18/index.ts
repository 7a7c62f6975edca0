export * as core from "@colyseus/core";
export * as schema from "@colyseus/schema";
export * as sdk from "@colyseus/sdk";
export { WebSocketTransport } from "@colyseus/ws-transport";
