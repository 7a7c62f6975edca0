import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { datagrams } from "colyseus-netcode/datagrams";
import { expect, test } from "vitest";
import { readOptions } from "../../src/datagrams/options.js";
import { freePort } from "./free-port.js";
import { OFFER, recorder, startServer, udpSocket } from "./support.js";

test.each([
  [undefined, "port is undefined"],
  [{ port: 0 }, "port is 0"],
  [{ port: "2567" }, 'port is "2567"'],
  [{ port: Number.NaN }, "port is NaN"],
  [{ port: 65536 }, "from 1 to 65535"],
  [{ port: 2567, address: "127.0.0.1" }, 'no option "address"'],
  [{ port: 2567, host: "localhost" }, "local IP address"],
  [{ port: 2567, host: "0.0.0.0" }, "publicAddress is undefined"],
  [{ port: 2567, publicAddress: "game.example" }, "A name will not do"],
  [{ port: 2567, publicAddress: "127.0.0.1:2567" }, "with no port"],
  [{ port: 2567, publicAddress: "::" }, "that players reach"],
  [{ port: 2567, publicAddress: [] }, "1 to 4"],
  [{ port: 2567, iceServers: ["stun:127.0.0.1"] }, "iceServers must be"],
  [{ port: 2567, iceServers: [{ urls: "turn:127.0.0.1" }] }, "username, credential"],
])("bad options are refused: %j", (options, message) => {
  expect(() => datagrams(options)).toThrow(message);
});

test.each([
  [{}, "127.0.0.1", ["127.0.0.1"]],
  [{ publicAddress: "::1" }, "::1", ["::1"]],
  [{ host: "192.0.2.1" }, "192.0.2.1", ["192.0.2.1"]],
  [{ publicAddress: "203.0.113.7" }, "0.0.0.0", ["203.0.113.7"]],
  [{ publicAddress: ["203.0.113.7", "2001:db8::7"] }, "::", ["203.0.113.7", "2001:db8::7"]],
  [{ publicAddress: "203.0.113.7", host: "192.0.2.1" }, "192.0.2.1", ["203.0.113.7"]],
])("%j listens on %s", (options, host, publicAddresses) => {
  expect(readOptions({ port: 2567, ...options })).toMatchObject({ host, publicAddresses });
});

test("a port in use is an error at once, and the port is held from the start", async () => {
  const { port: taken } = await udpSocket();
  expect(() => datagrams({ port: taken })).toThrow(`cannot listen on UDP port ${taken}`);
  const { port } = await startServer();
  expect(() => datagrams({ port })).toThrow("Call datagrams() once");
  await expect(udpSocket(port)).rejects.toThrow("EADDRINUSE");
});

test("the answer names only the public addresses, and fits in 1,024 bytes", async () => {
  const publicAddress = [1, 2, 3, 4].map((i) => `2001:0db8:1111:2222:3333:4444:5555:000${i}`);
  const { server, port } = await startServer({ host: "127.0.0.1", publicAddress });
  const answer = await new Promise((resolve) => server.accept(OFFER, resolve, recorder()));
  expect(answer.match(/\S+ \d+(?= typ)/g)).toEqual(publicAddress.map((address) => `${address} ${port}`));
  expect(answer.length).toBeLessThan(1024);
});

test("clients get no ICE servers but those that the game names", async () => {
  const iceServers = [{ urls: ["turn:127.0.0.1"], username: "a", credential: "b" }];
  expect((await startServer()).server.iceServers).toEqual([]);
  expect((await startServer({ iceServers })).server.iceServers).toEqual(iceServers);
});

test.each(["close", "exit"])(
  "an error in an event can be caught, and the process then ends cleanly on %s",
  async (ending) => {
    const script = new URL("./ending.ts", import.meta.url).pathname;
    const args = ["--import", "tsx", script, `${await freePort()}`, ending];
    const { stdout } = await promisify(execFile)(process.execPath, args, { timeout: 100_000 });
    expect(stdout).toContain("the game's fault");
  },
);
