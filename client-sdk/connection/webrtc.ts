import { type DialDatagrams, MAX_DATAGRAM_BYTES } from "../../src/wire/lane-socket.js";

/** Dials a server's `datagrams()` with the browser's own WebRTC. */
export const dialDatagrams: DialDatagrams = (sendOffer, events, iceServers = []) => {
  let peer: RTCPeerConnection;
  let channel: RTCDataChannel;
  try {
    peer = new RTCPeerConnection({ iceServers: [...iceServers] });
    channel = peer.createDataChannel("", { negotiated: true, id: 0, ordered: false, maxRetransmits: 0 });
  } catch {
    // There is no WebRTC here, or a policy forbids it.
    return undefined;
  }
  let live = true;
  const close = () => {
    live = false;
    peer.close();
  };
  const fail = () => {
    if (!live) return;
    close();
    events.close();
  };

  channel.binaryType = "arraybuffer";
  channel.onopen = () => live && events.open();
  channel.onmessage = ({ data }) => live && events.message(new Uint8Array(data));
  channel.onclose = fail;
  peer.onconnectionstatechange = () => peer.connectionState === "failed" && fail();
  peer
    .createOffer()
    .then(async (offer) => {
      await peer.setLocalDescription(offer);
      // The server reads only these lines, so no address of the player's is sent.
      if (live) sendOffer(`${offer.sdp}`.match(/a=(mid|ice-ufrag|ice-pwd|fingerprint):.*/g)?.join("\n") ?? "");
    })
    .catch(fail);

  return {
    close,
    answer: (sdp) => live && peer.setRemoteDescription({ type: "answer", sdp }).catch(fail),
    send(bytes) {
      // Browsers count bytes as unsent until the next task, so a few datagrams in a row must pass.
      if (bytes.length > MAX_DATAGRAM_BYTES || channel.bufferedAmount > 4 * MAX_DATAGRAM_BYTES) return;
      try {
        channel.send(bytes as Uint8Array<ArrayBuffer>);
      } catch {
        // The channel is not open.
      }
    },
    get unsentBytes() {
      return channel.bufferedAmount;
    },
  };
};
