type Listener = (result: never, values: never) => void;

const wrapped = /* @__PURE__ */ new WeakMap<object, Map<string, Set<Listener>>>();

/**
 * Tells a listener of each call of one object's method, and returns a function that stops it. Add-ons use this so
 * that a bundle without them carries no hook for them.
 */
export function afterCalls<Name extends string, Target extends Record<Name, (...values: never[]) => unknown>>(
  object: Target,
  name: Name,
  listener: (result: ReturnType<Target[Name]>, values: Parameters<Target[Name]>) => void,
): () => void {
  const methods = wrapped.get(object) ?? new Map<string, Set<Listener>>();
  const listeners = methods.get(name) ?? new Set<Listener>();
  if (!methods.has(name)) {
    wrapped.set(object, methods.set(name, listeners));
    const method = object[name];
    (object as Record<Name, unknown>)[name] = (...values: never[]) => {
      const result = method.apply(object, values);
      for (const each of listeners) each(result as never, values as never);
      return result;
    };
  }
  const added: Listener = (result, values) => listener(result, values);
  listeners.add(added);
  return () => listeners.delete(added);
}
