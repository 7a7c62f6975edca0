import type { IceServer } from "./lane-socket.js";

/** `"auto"` opens a second lane while the link stalls and the lane helps. `true` keeps one open, and `false` none. */
export type SecondLane = "auto" | boolean;

export function checkSecondLane(value: SecondLane): SecondLane {
  if (value === "auto" || value === !!value) return value;
  throw new Error(`colyseus-netcode: secondLane is ${JSON.stringify(value)}. Give "auto", true or false.`);
}

/** The second lane that is in use. */
export type Lane = "none" | "websocket" | "datagrams";

/** What a client and its room both report of their second lane. */
export interface LaneStats {
  lane: Lane;
  /** How often it brought a message on time and well before the first lane did, in either direction. */
  savedStalls: number;
}

/** A copy. A client that is away has no lane. */
export const laneStats = (live?: LaneStats): LaneStats => ({
  lane: live?.lane ?? "none",
  savedStalls: live?.savedStalls ?? 0,
});

/** From a client, on the first lane. Without an offer it asks for a lane, in place of any that it has. */
export interface LaneRequest {
  /** Names one attempt. 0 only ends the last. */
  id: number;
  forced?: boolean;
  offer?: string;
}

/** From the server, on the first lane. With neither a secret nor an answer it is a refusal. */
export interface LaneReply {
  /** The attempt's. 0 says that what the client sends has been stalling. */
  id: number;
  secret?: string;
  /** Present if the room has datagrams. */
  iceServers?: readonly IceServer[];
  answer?: string;
}

/** The key under which a simulated WebSocket holds its stand-in for datagrams, at either end. */
export const SIMULATED_DATAGRAMS = "~datagrams";
