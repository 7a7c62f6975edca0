export { useNetcode, useRollback } from "./connection.js";
export { type Connection, useDraw, useEntityIds, useNetcodeLoop, useNetcodeStats } from "./frames.js";
