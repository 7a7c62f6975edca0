export type { EntityCollection, SmoothFields, SmoothOptions } from "../../src/rollback/smoother.js";
export { keepSeat } from "../connection/keep-seat.js";
export type {
  LostPress,
  MatchEvents,
  MatchOptions,
  MatchStats,
  MatchStatus,
  RollbackMatch,
  SentCommand,
} from "./api.js";
export { connectRollback } from "./connect.js";
