// This file is CommonJS in both builds, because only `require` can try a package without `await`.
// It has no type annotations, since test runners do not strip them from such a file.

/** Loads node-datachannel, which is an optional peer. */
export function loadNodeDatachannel() {
  try {
    return require("node-datachannel");
  } catch (cause) {
    const [reason] = String(cause).split("\n");
    throw new Error(`datagrams(): cannot load node-datachannel. Run "npm install node-datachannel". (${reason})`, {
      cause,
    });
  }
}
