// Before 0.18, Colyseus ends its process as soon as one room has been disposed of, while others may still be writing.

const waiting = /* @__PURE__ */ new Set<() => void>();

function runAll(): void {
  for (const finish of waiting) finish();
}

/** Runs `finish` if the process exits before the returned function is called. All callers share one listener. */
export function atExit(finish: () => void): () => void {
  if (waiting.size === 0) process.on("exit", runAll);
  waiting.add(finish);
  return () => {
    if (waiting.delete(finish) && waiting.size === 0) process.off("exit", runAll);
  };
}
