import { createSocket } from "node:dgram";
import { once } from "node:events";
import { type DatagramServer, datagrams } from "colyseus-netcode/datagrams";

/** Datagrams on a free UDP port of 127.0.0.1. It throws if node-datachannel is not installed. */
export async function localDatagrams(): Promise<DatagramServer> {
  const probe = createSocket("udp4").bind(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return datagrams({ port });
}
