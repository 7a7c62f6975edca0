// The main entry in a browser's production bundle. It leaves out the checks of a definition, which the server has made.

export { defineNetcode } from "./definition/definition.js";
export { track } from "./definition/track.js";
export * from "./index.js";
