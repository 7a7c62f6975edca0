export type { Command } from "./commands.js";
export { rapierPhysics } from "./rapier.js";
export type { InitContext, Physics, SimulationContext, SimulationDefinition, SimulationSpec } from "./simulation.js";
export { defineSimulation } from "./simulation.js";
export type { TickInputs } from "./tick.js";
export type { Desync } from "./wire.js";
