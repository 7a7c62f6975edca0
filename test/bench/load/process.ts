import { fork } from "node:child_process";
import { arenas } from "../arena.js";
import { streamedCrowd } from "../streams/crowd.js";
import { rollback } from "./duel.js";

export const HOST = "127.0.0.1";
export const SHOTS_A_SECOND = 5;
/** "broken" is ours with bots whose pictures always differ from the server's. */
export const games = {
  ...arenas,
  broken: arenas.ours,
  streamed: streamedCrowd(0),
  tolerant: streamedCrowd(0.001),
  rollback,
};

/** In a child: runs the parent's calls, and ends with the parent. */
export function answer(methods: Record<string, (argument) => unknown>): void {
  process.on("message", async ([name, argument]) => process.send?.({ result: await methods[name](argument) }));
  process.on("disconnect", () => process.exit());
}

/** Starts a child that calls `answer`. A call rejects if the child ends, as it does at `limitMs` at the latest. */
export function start(file: string, limitMs: number) {
  const child = fork(new URL(file, import.meta.url), { timeout: limitMs });
  const ended = new Promise((resolve) => child.once("exit", resolve));
  return {
    call: (name: string, argument?: unknown) =>
      new Promise((resolve, reject) => {
        child.once("message", ({ result }) => resolve(result));
        ended.then(() => reject(new Error(`${file} ended during "${name}".`)));
        child.send([name, argument]);
      }),
    stop() {
      child.kill();
      return ended;
    },
  };
}
