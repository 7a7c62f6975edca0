// For development: Vite serves the page, and passes /colyseus on to the game's server.
import { createServer as createHttpServer } from "node:http";
import type { AddressInfo } from "node:net";
import { WebSocketTransport } from "@colyseus/ws-transport";
import { Server } from "colyseus";
import { createServer } from "vite";
import { GameRoom } from "./room.js";

const http = createHttpServer();
const colyseus = new Server({ transport: new WebSocketTransport({ server: http }), greet: false });
colyseus.define("game", GameRoom);
await colyseus.listen(0, "127.0.0.1");

const target = `http://127.0.0.1:${(http.address() as AddressInfo).port}`;
const proxy = { "/colyseus/": { target, ws: true, rewrite: (path: string) => path.slice("/colyseus".length) } };
const server = { port: Number(process.env.PORT || 2567), host: process.env.HOST || "127.0.0.1", proxy };
const vite = await (await createServer({ server })).listen();
console.log(`Play at ${vite.resolvedUrls?.local[0] ?? vite.resolvedUrls?.network[0]}`);
