import { createSocket } from "node:dgram";
import { once } from "node:events";

/** A UDP port that nothing held a moment ago. */
export async function freePort() {
  const socket = createSocket("udp4").bind(0, "127.0.0.1");
  await once(socket, "listening");
  const { port } = socket.address();
  await once(socket.close(), "close");
  return port;
}
