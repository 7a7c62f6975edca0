export type { EntityCollection, SmoothFields, SmoothOptions } from "../../src/rollback/smoother.js";
export type { MatchEvents, MatchOptions, MatchStats, MatchStatus, RollbackMatch } from "./api.js";
export { connectRollback } from "./connect.js";
