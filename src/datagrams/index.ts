import type * as NodeDatachannel from "node-datachannel";
import { type DatagramServer, MAX_DATAGRAM_BYTES } from "../wire/lane-socket.js";
import { loadNodeDatachannel } from "./load.cjs";
import { type DatagramOptions, readOptions } from "./options.js";
import { PeerSocket } from "./peer-socket.js";
import { holdPort } from "./port.js";
import { cleanOffer, publicAnswer } from "./sdp.js";

export type { DatagramServer } from "../wire/lane-socket.js";
export type { DatagramOptions } from "./options.js";

/** Bounds memory, and the work for each packet, which grows with the number of sockets on the port. */
const MAX_SOCKETS = 1024;

/**
 * SCTP holds what is unsent or unacknowledged out of sight of `unsentBytes`, by default a megabyte for each client.
 * This much still carries 50 kB/s over a round trip of 300 ms.
 */
const SCTP_BUFFERS = { sendBufferSize: 16 * 1024, recvBufferSize: 64 * 1024 };

/**
 * Opens a UDP port for WebRTC datagrams. Call it once in each process, and give the result to every room.
 * It needs the package `node-datachannel`. The port alone does not keep the process running.
 */
export function datagrams(options: DatagramOptions): DatagramServer {
  const { port, host, publicAddresses, iceServers } = readOptions(options);
  const rtc: typeof NodeDatachannel = loadNodeDatachannel();
  rtc.setSctpSettings(SCTP_BUFFERS);
  const releasePort = holdPort(rtc, port, host);
  const sockets = new Set<PeerSocket>();
  let closed = false;

  const config: NodeDatachannel.RtcConfig = {
    iceServers: [],
    enableIceUdpMux: true,
    bindAddress: host,
    portRangeBegin: port,
    portRangeEnd: port,
    // A longer message is cut to this length, so the extra byte gives it away.
    maxMessageSize: MAX_DATAGRAM_BYTES + 1,
  };

  return {
    iceServers,
    accept(offer, reply, events) {
      if (closed) throw new Error("The datagram server is closed.");
      if (sockets.size >= MAX_SOCKETS) throw new Error(`The datagram server is full, at ${MAX_SOCKETS} clients.`);
      const description = cleanOffer(offer);
      const peer = new rtc.PeerConnection("", config);
      try {
        peer.setRemoteDescription(description, "offer");
        const answer = publicAnswer(peer.localDescription()?.sdp ?? "", publicAddresses, port);
        const release = () => void sockets.delete(socket);
        const socket: PeerSocket = new PeerSocket(peer, () => reply(answer), events, release);
        sockets.add(socket);
        return socket;
      } catch (error) {
        // The binding lets go of a connection only when it reports its closing to a listener.
        peer.onStateChange(() => peer);
        peer.close();
        throw error;
      }
    },
    close() {
      if (closed) return;
      closed = true;
      for (const socket of sockets) socket.fail();
      releasePort();
    },
  };
}
