import { checkSecondLane, type SecondLane } from "../wire/lane-control.js";
import type { DatagramServer } from "../wire/lane-socket.js";

/** The options for bad networks, which both mixins take. */
export interface LaneOptions {
  /** Whether clients get a second lane. By default `"auto"`: each has one while its link stalls and the lane helps. */
  readonly secondLane?: SecondLane;
  /** From `datagrams()` of `colyseus-netcode/datagrams`. Second lanes then use UDP where it gets through. */
  readonly datagrams?: DatagramServer;
}

export function checkLaneOptions(mixin: string, { secondLane = "auto", datagrams }: LaneOptions): void {
  checkSecondLane(secondLane);
  if (datagrams !== undefined && typeof datagrams?.accept !== "function") {
    throw new Error(`${mixin}: datagrams must be what datagrams({ port }) of "colyseus-netcode/datagrams" returns.`);
  }
}
