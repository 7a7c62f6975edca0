import { existsSync } from "node:fs";
import { pathToFileURL } from "node:url";
import type { SimulationDefinition } from "../rollback/simulation.js";

const isSimulation = (value: unknown): value is SimulationDefinition =>
  typeof (value as SimulationDefinition | undefined)?.rules?.step === "function";

/** Imports a module that the user named, and finds its simulation: the named export, or else that of `version`. */
export async function loadSimulation(
  path: string,
  name: string | undefined,
  version: string,
): Promise<SimulationDefinition> {
  if (!existsSync(path)) throw new Error(`There is no module "${path}"; give the path of the game's file.`);
  const module = await import(pathToFileURL(path).href).catch((error) => {
    const advice = /\.[cm]?tsx?$/.test(path)
      ? "; for TypeScript, give the built file or set NODE_OPTIONS='--import tsx'"
      : "";
    const [cause] = String(error?.message ?? error).split("\n");
    throw new Error(`The module "${path}" cannot be imported (${cause})${advice}.`);
  });
  // A CommonJS module's exports may all be under `default`.
  const exported = Object.entries({ ...module.default, ...module });
  const found = [
    ...new Set(exported.flatMap(([key, value]) => (isSimulation(value) && (name ?? key) === key ? [value] : []))),
  ];
  if (found.length === 0) {
    throw new Error(`The module "${path}" exports no ${name ? `"${name}"` : "value"} made by defineSimulation.`);
  }
  const matching = found.filter((simulation) => simulation.version === version);
  if (matching.length > 1) throw new Error(`The module "${path}" has several simulations; choose with --export NAME.`);
  return matching[0] ?? found[0];
}
