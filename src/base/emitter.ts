type Listener = (...values: never[]) => void;

/** The listening side of an `Emitter`. */
export interface Subscribable<Events extends { [Name in keyof Events]: unknown[] }> {
  on<Name extends keyof Events>(name: Name, listener: (...values: Events[Name]) => void): () => void;
}

/** Typed events. `Events` maps each name to its listener's arguments. */
export class Emitter<Events extends { [Name in keyof Events]: unknown[] }> {
  private readonly listeners = new Map<keyof Events, Listener[]>();

  /** `call` runs each listener. A server passes one that catches exceptions. */
  constructor(private readonly call: (run: () => void) => void = (run) => run()) {}

  /** Returns a function that removes the listener. */
  on<Name extends keyof Events>(name: Name, listener: (...values: Events[Name]) => void): () => void {
    const current = () => this.listeners.get(name) ?? [];
    // Wrapped, so that an old remover cannot take the same function when it has been added again.
    const added = ((...values: Events[Name]) => listener(...values)) as unknown as Listener;
    this.listeners.set(name, [...current(), added]);
    return () => {
      const rest = current().filter((other) => other !== added);
      this.listeners.set(name, rest);
    };
  }

  has(name: keyof Events): boolean {
    return !!this.listeners.get(name)?.length;
  }

  emit<Name extends keyof Events>(name: Name, ...values: Events[Name]): void {
    const listeners = this.listeners.get(name);
    if (listeners) for (const listener of listeners) this.call(() => listener(...(values as unknown as never[])));
  }
}
