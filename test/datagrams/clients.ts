import { PeerConnection } from "node-datachannel";
import { expect, onTestFinished, vi } from "vitest";
import { dialDatagrams } from "../../client-sdk/connection/webrtc.js";
import { LoopbackConnection } from "./loopback-connection.js";
import { recorder, until } from "./support.js";

/** Dials with the package's own client, over node-datachannel's polyfill, and waits until both ends are open. */
export async function connect(server, changeOffer = (offer) => offer) {
  vi.stubGlobal("RTCPeerConnection", LoopbackConnection);
  const link = { atClient: recorder(), atServer: recorder() };
  link.client = dialDatagrams((offer) => {
    link.offer = offer;
    link.socket = server.accept(changeOffer(offer), link.client.answer, link.atServer);
  }, link.atClient);
  vi.unstubAllGlobals();
  onTestFinished(() => link.client.close());
  await until(() => link.atClient.opens && link.atServer.opens);
  return link;
}

/** A client that sends a whole description, and heeds no limit on size. */
export async function connectUnruly(server) {
  const native = new PeerConnection("", { iceServers: [], bindAddress: "127.0.0.1" });
  const peer = new LoopbackConnection({ peerConnection: native });
  onTestFinished(() => peer.close());
  const channel = peer.createDataChannel("", { negotiated: true, id: 0 });
  const atServer = recorder();
  const reply = (answer) => peer.setRemoteDescription({ type: "answer", sdp: answer.replace("size:1100", "size:0") });
  const socket = server.accept((await peer.createOffer()).sdp, reply, atServer);
  await until(() => channel.readyState === "open" && atServer.opens);
  return { native, channel, socket, atServer };
}

/** Sends until a message has crossed each way, since any one may be lost. */
export async function expectAlive({ client, socket, atClient, atServer }) {
  atClient.messages.length = atServer.messages.length = 0;
  await until(() => {
    client.send(Uint8Array.of(1));
    socket.send(Uint8Array.of(2));
    return atClient.messages.some((bytes) => bytes[0] === 2) && atServer.messages.some((bytes) => bytes[0] === 1);
  });
  expect([atClient.closes, atServer.closes]).toEqual([0, 0]);
}
