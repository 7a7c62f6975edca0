import { fork } from "node:child_process";
import { once } from "node:events";

/** Starts `server.ts`. `fault` hears what its rooms find, and of an exit that nobody asked for. */
export async function startServer(options, fault) {
  const child = fork(new URL("./server.ts", import.meta.url), [JSON.stringify(options)], {
    // Colyseus 0.18 needs a global WebSocket on the server too.
    execArgv: ["--import", "tsx", "--experimental-websocket"],
    // So that a seat outlasts a machine that freezes.
    env: { ...process.env, COLYSEUS_SEAT_RESERVATION_TIME: "600" },
  });
  const waiting = new Map();
  let lastId = 0;
  let isKilled = false;
  const exited = once(child, "exit").then(([code, signal]) => {
    const error = new Error(`a crash: the server ended with ${signal ?? `code ${code}`}`);
    if (!isKilled) fault(error.message);
    for (const { reject } of waiting.values()) reject(error);
  });
  child.on("message", ({ id, answer, fault: text }) => {
    if (text) fault(text);
    waiting.get(id)?.resolve(answer);
    waiting.delete(id);
  });
  const answerTo = (id) => new Promise((resolve, reject) => waiting.set(id, { resolve, reject }));
  function ask(order, value = undefined) {
    child.send({ id: ++lastId, order, value });
    return answerTo(lastId);
  }
  function kill() {
    isKilled = true;
    child.kill("SIGKILL");
    return exited;
  }

  /** As a deployment does it: Colyseus disposes of the rooms, and ends the process. */
  function finish() {
    isKilled = true;
    child.send({ order: "finish" });
    return exited;
  }

  await answerTo(0);
  return { port: await ask("port"), ask, kill, finish };
}
