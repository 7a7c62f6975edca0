import { actionSeed } from "../../prediction/step.js";

/**
 * The seeds of one session's actions. An action takes the next of its name only when a spread is drawn from it, so a
 * client cannot pass a seed over with actions that fire nothing.
 */
export class ActionSeeds {
  readonly used = new Map<string, number>();

  constructor(
    private readonly sessionSeed: number,
    private readonly tell: (name: string, count: number) => void,
  ) {}

  /** Returns a function that gives one action's seed, the same at every call. */
  forAction(name: string): () => number {
    let seed: number | undefined;
    return () => (seed ??= this.take(name));
  }

  private take(name: string): number {
    const count = this.used.get(name) ?? 0;
    this.used.set(name, count + 1);
    this.tell(name, count + 1);
    return actionSeed(this.sessionSeed, name, count);
  }
}
