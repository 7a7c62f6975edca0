import { axis } from "colyseus-netcode";
import { ConnectError, connectNetcode, connectRollback } from "colyseus-netcode/client";
import { describe, expect, onTestFinished, test } from "vitest";
import { arena, duel } from "../rollback/fixtures.js";
import { defineRange, simulateRange } from "../support/range.js";
import { version } from "../support/versions.js";

const HELLO = 30;

/** Connects, and gives the errors of the next five seconds. `edit` changes the text of the hello, and keeps its length. */
async function errorsOf(sim, connect, edit = (text) => text) {
  const player = await sim.join();
  const rewrite = (bytes) => Buffer.from(edit(Buffer.from(bytes).toString("latin1")), "latin1");
  player.tamper((bytes) => [bytes[0] === HELLO ? rewrite(bytes) : bytes]);
  const connection = connect(player.room);
  const errors = [];
  connection.on("error", (error) => errors.push(error));
  sim.everyFrame((nowMs) => connection.update(nowMs));
  sim.advance(5000);
  return { id: player.room.sessionId, errors, status: connection.status };
}

const sync = (spec) => (room) => connectNetcode(room, defineRange(spec));
const rollback = (spec) => (room) => connectRollback(room, duel(spec));
const oldProtocol = (text) => text.replace(/"protocol":\d/, '"protocol":1');

describe.each([
  {
    model: "state-sync",
    open: async () => {
      const { sim, room } = await simulateRange({ game: defineRange({ version: "1" }) });
      return { sim, netcode: room.netcode };
    },
    own: sync,
    other: rollback,
  },
  {
    model: "rollback",
    open: async () => {
      const { sim, server } = await arena();
      return { sim, netcode: server };
    },
    own: rollback,
    other: sync,
  },
])("a $model room", ({ open, own, other }) => {
  test.each([
    ["version", own({ version: "2", tickRate: 30 })],
    ["definition", own({ version: "1", input: { fly: axis() } })],
    ["model", other({ version: "1" })],
    ["protocol", own({ version: "1" }), oldProtocol],
    [undefined, own({ version: "1" })],
  ])("and its client both get the code %s", async (code, connect, edit = undefined) => {
    const { sim, netcode } = await open();
    const refused = [];
    netcode.on("clientRefused", (client, error) =>
      refused.push([client.sessionId ?? client, error.code, error.message]),
    );
    const { id, errors, status } = await errorsOf(sim, connect, edit);
    expect(["closed", "stopped"].includes(status)).toBe(!!code);
    expect(errors.map((error) => error instanceof ConnectError && error.code)).toEqual(code ? [code] : []);
    expect(refused).toEqual(errors.map(({ message }) => [id, code, message]));
  });
});

test.each([
  ["2", undefined, 'version (none here, "2" on the server)'],
  [undefined, "2", 'version ("2" here, none on the server)'],
])("a version on one side alone is refused by name", async (ours, theirs, text) => {
  const { sim } = await simulateRange({ game: defineRange({ version: ours }) });
  const { errors } = await errorsOf(sim, sync({ version: theirs }));
  expect(errors).toMatchObject([{ code: "version", message: expect.stringContaining(text) }]);
});

test("a room that fails while it takes a client in gives server-error, and stays open", async () => {
  const { sim, room } = await simulateRange();
  const refused = [];
  room.netcode.on("clientRefused", (_client, { code }) => refused.push(code));
  const { onJoin } = room;
  room.onJoin = (client) => Object.defineProperty(client, "view", { value: {} });
  const { errors, status } = await errorsOf(sim, sync({}));
  expect(errors).toMatchObject([{ code: "server-error", message: expect.stringContaining("StateView") }]);
  expect([status, refused]).toEqual(["closed", ["server-error"]]);
  room.onJoin = onJoin;
  expect(await errorsOf(sim, sync({}))).toMatchObject({ errors: [], status: "connected" });
});

test("a room without the mixin gives no-answer", async () => {
  const v = version("0.16");
  const sim = await v.simulate(class extends v.Room {});
  onTestFinished(() => sim.dispose());
  expect((await errorsOf(sim, sync({}))).errors).toMatchObject([{ code: "no-answer" }]);
});
