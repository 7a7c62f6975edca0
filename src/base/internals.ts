/**
 * The key under which `net`, `this.netcode` and `seen` keep their insides. No entry point exports it.
 * It is registered, so that the ESM and CommonJS builds agree on it when a program loads both.
 */
export const INTERNALS: unique symbol = /* @__PURE__ */ Symbol.for("colyseus-netcode internals");

/** Just these methods of an object, so that a game cannot reach its other members. */
export function methodsOf<Source, Name extends keyof Source>(source: Source, names: Name[]): Pick<Source, Name> {
  return Object.fromEntries(names.map((name) => [name, (source[name] as () => void).bind(source)])) as never;
}
