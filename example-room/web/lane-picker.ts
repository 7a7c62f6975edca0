import type { Net } from "colyseus-netcode/client";
import { addChoices } from "./choices.js";
import { setText } from "./dom.js";

type Connection = Pick<Net, "secondLane"> & { readonly stats: Pick<Net["stats"], "lane" | "savedStalls"> };

const MODES: Record<string, Net["secondLane"]> = { auto: "auto", off: false, on: true, datagrams: true };

/** Wires the panel's choice of a second lane, or `?lane=`, to either sync model. */
export function addLanePicker(connection: Connection): void {
  const { RTCPeerConnection } = globalThis;
  const hasDatagrams = RTCPeerConnection && document.querySelector("meta[name=datagrams]");
  const names = Object.keys(MODES).filter((name) => name !== "datagrams" || hasDatagrams);
  addChoices("lane", names, (name) => {
    // A client takes datagrams wherever it can, so the other choices hide WebRTC from it. A real game does not.
    Object.assign(globalThis, { RTCPeerConnection: name === "datagrams" ? RTCPeerConnection : undefined });
    // The lane that is open may be of the other kind. The game's next update closes it.
    connection.secondLane = false;
    requestAnimationFrame(() => (connection.secondLane = MODES[name]));
  });
  setInterval(() => {
    const { lane, savedStalls } = connection.stats;
    setText("lane-figures", `${lane} · stalls saved ${savedStalls}`);
  }, 250);
}
