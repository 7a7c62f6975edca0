// Leaves an offer waiting, connects a client and throws from its event. Then it closes the server, or exits.
import { datagrams } from "colyseus-netcode/datagrams";
import { dialDatagrams } from "../../client-sdk/connection/webrtc.js";
import { LoopbackConnection } from "./loopback-connection.js";

globalThis.RTCPeerConnection = LoopbackConnection;
const [port, ending] = process.argv.slice(2);
const server = datagrams({ port: Number(port) });
const quiet = { open() {}, message() {}, close() {} };

const client = dialDatagrams((offer) => {
  server.accept(offer, () => {}, quiet);
  server.accept(offer, client.answer, {
    ...quiet,
    open() {
      throw new Error("the game's fault");
    },
  });
}, quiet);

process.once("uncaughtException", (error) => {
  console.log(error.message);
  if (ending === "exit") process.exit(0);
  server.close();
  client.close();
});
