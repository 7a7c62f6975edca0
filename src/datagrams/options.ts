import { BlockList, isIP } from "node:net";
import { checkNames } from "../base/check.js";
import type { IceServer } from "../wire/lane-socket.js";

export interface DatagramOptions {
  /** The UDP port of this process. It may have the same number as the server's TCP port. */
  port: number;
  /**
   * The IP address at which players reach that port, or up to four, such as one of IPv4 and one of IPv6.
   * Default: `host`. With neither, only this machine is served.
   */
  publicAddress?: string | readonly string[];
  /** The local IP address to listen on. Default: all, if `publicAddress` is other than loopback; else loopback. */
  host?: string;
  /** STUN or TURN servers for clients. Default: none. The server itself never contacts them. */
  iceServers?: readonly IceServer[];
}

export interface DatagramSettings {
  port: number;
  host: string;
  publicAddresses: readonly string[];
  iceServers: readonly IceServer[];
}

/** Keeps an answer under 1,024 bytes. */
const MAX_ADDRESSES = 4;

/** Checks the options, and fills in their defaults. */
export function readOptions(options: DatagramOptions): DatagramSettings {
  const { port, host, publicAddress, iceServers = [] } = options ?? {};
  if (!Number.isInteger(port) || port < 1 || port > 65535) {
    refuse("port", port, "Give a whole number from 1 to 65535, as in datagrams({ port: 2567 }).");
  }
  checkNames("datagrams()", options, { port: 0, publicAddress: 0, host: 0, iceServers: 0 });
  if (host !== undefined && !isAddress(host)) refuse("host", host, 'Give a local IP address, such as "0.0.0.0".');

  const publicAddresses = [publicAddress === undefined ? (host ?? "127.0.0.1") : publicAddress].flat();
  if (publicAddresses.length < 1 || publicAddresses.length > MAX_ADDRESSES) {
    refuse("publicAddress", publicAddress, `Give 1 to ${MAX_ADDRESSES} addresses.`);
  }
  if (!publicAddresses.every((address) => isAddress(address) && !isWildcard(address))) {
    const mend = 'Give the IP address that players reach, such as "203.0.113.7", with no port. A name will not do.';
    refuse("publicAddress", publicAddress, mend);
  }
  if (!Array.isArray(iceServers) || !iceServers.every(isIceServer)) {
    // The value is not shown, since it may hold a password.
    throw new Error(
      'datagrams(): iceServers must be a list of { urls: "stun:..." } or { urls: "turn:...", username, credential }.',
    );
  }
  return { port, host: host ?? hostFor(publicAddresses), publicAddresses, iceServers };
}

function refuse(name: string, value: unknown, mend: string): never {
  throw new Error(`datagrams(): ${name} is ${typeof value === "number" ? value : JSON.stringify(value)}. ${mend}`);
}

/** Behind NAT the public address is none of the machine's own, so the server listens on all of them. */
function hostFor(addresses: readonly string[]): string {
  if (addresses.every(isLoopback)) return addresses[0];
  return addresses.some((address) => isIP(address) === 6) ? "::" : "0.0.0.0";
}

/** A zone, as in "fe80::1%eth0", means nothing on another machine. */
const isAddress = (value: unknown) => typeof value === "string" && isIP(value) > 0 && !value.includes("%");
const isWildcard = (address: string) => /^[0.:]+$/.test(address);

function isLoopback(address: string): boolean {
  const loopback = new BlockList();
  loopback.addSubnet("127.0.0.0", 8);
  loopback.addAddress("::1", "ipv6");
  return loopback.check(address, isIP(address) === 6 ? "ipv6" : "ipv4");
}

function isIceServer(server: IceServer | undefined): boolean {
  const urls = [server?.urls].flat();
  const hasLogin = typeof server?.username === "string" && typeof server.credential === "string";
  const scheme = hasLogin ? /^(stun|turn)s?:\S+$/ : /^stuns?:\S+$/;
  return urls.length > 0 && urls.every((url) => typeof url === "string" && scheme.test(url));
}
