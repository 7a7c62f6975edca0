import type * as NodeDatachannel from "node-datachannel";

interface HeldPort {
  listener: NodeDatachannel.IceUdpMuxListener;
  taken: boolean;
}

const HELD = Symbol.for("colyseus-netcode.udpPorts");

/**
 * Binds a port, which node-datachannel would otherwise do only while a client is connected. Gives a function that
 * hands the port on to a later call.
 *
 * It stays bound until the process ends. In node-datachannel 0.33, a listener that is stopped or collected may stay
 * registered, and the next stray packet then reaches freed memory. So listeners are kept where a reloaded module, or
 * our other build, finds them too.
 */
export function holdPort(rtc: typeof NodeDatachannel, port: number, host: string): () => void {
  const ports = ((globalThis as { [HELD]?: Map<number, HeldPort> })[HELD] ??= new Map<number, HeldPort>());
  const held = ports.get(port) ?? { listener: listen(rtc, port, host), taken: false };
  if (held.taken || held.listener.address() !== host) {
    throw new Error(
      `datagrams(): this process already has UDP port ${port}, on ${held.listener.address()}. ` +
        "Call datagrams() once, and give the result to every room.",
    );
  }
  held.taken = true;
  ports.set(port, held);
  return () => {
    held.taken = false;
  };
}

function listen(rtc: typeof NodeDatachannel, port: number, host: string): NodeDatachannel.IceUdpMuxListener {
  try {
    return new rtc.IceUdpMuxListener(port, host);
  } catch (cause) {
    throw new Error(
      `datagrams(): cannot listen on UDP port ${port} of ${host}. The port is in use or not allowed, or this machine ` +
        "has no such address. Give each process its own port, and check `host`.",
      { cause },
    );
  }
}
