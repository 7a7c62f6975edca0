export type { SdkModule } from "./colyseus-client.js";
export type { ServerModule } from "./colyseus-server.js";
export { type Direction, type FullLink, type Link, type LinkName, links } from "./link.js";
export type { LinkFigures } from "./link-figures.js";
export type { JoinOptions, SimulatedPlayer } from "./player.js";
export { type LinkProxy, type ProxyOptions, startProxy } from "./proxy.js";
export { type RenderLoopOptions, type Simulation, type SimulationOptions, simulateRoom } from "./simulation.js";
export type { Tamper } from "./socket.js";
export { SyncTestError, type SyncTestOptions, syncTest } from "./sync-test.js";
