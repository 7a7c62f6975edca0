/** For a mistake in the game's own code, never for what a client sent. */
export function badOption(name: string, value: unknown, wanted: string): Error {
  return new Error(
    `Hit query: ${name} is ${typeof value === "object" ? JSON.stringify(value) : value}. Give ${wanted}.`,
  );
}
