import { RTCPeerConnection } from "node-datachannel/polyfill";

/** Stands in for a browser's, and binds no other address. */
export class LoopbackConnection extends RTCPeerConnection {
  constructor(config = {}) {
    super({ ...config, bindAddress: "127.0.0.1" });
  }
}
