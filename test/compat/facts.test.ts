// What the two adapters assume of Colyseus itself, shown on rooms without the mixin.
// When a new version breaks the package, these say which assumption it was.
import { describe, expect, onTestFinished, test } from "vitest";
import { referenceId as clientReferenceId, sendRaw } from "../../client-sdk/connection/colyseus.js";
import { describeField, referenceId } from "../../src/colyseus/schema.js";
import { versions } from "../support/versions.js";
import { until, watchConsole } from "./live.js";

describe.each(versions)("Colyseus $name", (v) => {
  const modern = v.name >= "0.17";
  const Item = v.defineSchema({ x: "number" });
  const State = v.defineSchema({ map: { map: Item }, list: [Item] });

  class Bare extends v.Room {
    onCreate() {
      this.autoDispose = false;
      this.setState(new State());
      this.state.map.set("a", new Item());
    }
  }

  async function serve(Room = Bare) {
    const server = await v.serve({ bare: Room });
    onTestFinished(() => server.close());
    const room = await server.join("bare");
    await until(() => room.state.map?.has("a"));
    return { room, host: server.rooms[0], client: server.rooms[0].clients[0] };
  }

  async function simulate(Room = Bare) {
    const sim = await v.simulate(Room);
    onTestFinished(() => sim.dispose());
    return sim;
  }

  test("sets roomName once, after class fields and before onCreate", async () => {
    const steps = [];
    class Named extends Bare {
      field = steps.push("field");
      get roomName() {
        return super.roomName;
      }
      set roomName(name) {
        super.roomName = name;
        steps.push("roomName");
      }
      onCreate() {
        super.onCreate();
        steps.push("onCreate");
      }
    }
    await serve(Named);
    expect(steps).toEqual(["field", "roomName", "onCreate"]);
  });

  test("ignores the hello's opcode, and kicks for a message of an unknown type", async () => {
    watchConsole();
    const { room, host } = await serve();
    host.onMessage("ping", (client) => client.send("pong"));
    sendRaw(room, 30, new Uint8Array(8));
    await new Promise((resolve) => room.onMessage("pong", resolve) && room.send("ping"));
    const left = new Promise((resolve) => room.onLeave(resolve));
    room.send("unknown");
    expect(await left).toBe(4002);
  });

  test("sends a patch through the client's raw, with opcode 15, on a socket that can be corked", async () => {
    const { host, client } = await serve();
    host.broadcastPatch();
    const opcodes = [];
    const { raw } = client;
    client.raw = (data) => opcodes.push(data[0] & 31) && raw.call(client, data);
    host.broadcastPatch();
    expect(opcodes).toEqual([]);
    host.state.map.get("a").x++;
    host.broadcastPatch();
    expect(opcodes).toEqual([15]);
    expect(client.state).toBe(1);
    expect(client.ref._socket.cork).toBeTypeOf("function");
    expect(client.ref._receiver._fragments).toEqual([]);
  });

  test("gives an array's item the same reference id on both sides", async () => {
    const { room, host } = await serve();
    host.state.list.push(new Item(), new Item());
    await until(() => room.state.list.length === 2);
    const ids = [...host.state.list.values()].map(referenceId);
    expect(new Set(ids).size).toBe(2);
    expect([...room.state.list.values()].map((item) => clientReferenceId(room, item))).toEqual(ids);
  });

  test(`sends "number" ${v.name === "0.15" ? "exactly" : "as a float32 when that is close"}`, async () => {
    const { room, host } = await serve();
    host.state.map.get("a").x = 1234.5678;
    await until(() => room.state.map.get("a").x !== 0);
    expect(room.state.map.get("a").x).toBe(v.name === "0.15" ? 1234.5678 : Math.fround(1234.5678));
    expect(host.state.map.get("a").x).toBe(1234.5678);
    expect(describeField(Item, ["x"]).type).toBe("number");
  });

  test(`${modern ? "is silent on" : "warns of"} a message that starts with __ and has no handler`, async () => {
    const lines = watchConsole();
    const { room, client } = await serve();
    client.sendBytes("__n", new Uint8Array(1));
    await new Promise((resolve) => room.onMessage("last", resolve) && client.send("last"));
    expect(lines.length).toBe(modern ? 0 : 1);
  });

  test("does not run onJoin or announce a leave for a reconnection, which brings a new client", async () => {
    const events = [];
    class Patient extends Bare {
      onJoin() {
        events.push("onJoin");
      }
      async onLeave(client) {
        await this.allowReconnection(client, 60).catch(() => {});
      }
    }
    const sim = await simulate(Patient);
    sim.room._events.on("leave", () => events.push("leave"));
    const player = await sim.join();
    sim.advance(200);
    const [room, client] = [player.room, sim.room.clients[0]];
    await player.drop();
    sim.room.state.map.delete("a");
    sim.advance(200);
    await player.reconnect();
    sim.advance(200);

    expect(events).toEqual(["onJoin"]);
    expect(sim.room.clients[0]).not.toBe(client);
    expect(player.room === room).toBe(modern);
    expect(player.room.state.map.has("a"), "what was deleted meanwhile lingers on 0.17").toBe(v.name === "0.17");
  });

  test(`gives a joiner ${v.name === "0.16" ? "a stale" : "the current"} state after a change in an empty room`, async () => {
    const sim = await simulate();
    sim.advance(200);
    const first = await sim.join();
    sim.advance(200);
    await first.leave();
    sim.room.state.map.get("a").x = 9;
    sim.advance(200);
    const late = await sim.join();
    sim.advance(200);
    expect(late.room.state.map.get("a").x).toBe(v.name === "0.16" ? 0 : 9);
  });

  test(`with patches off before a simulation starts, ${modern ? "loses" : "keeps"} deltaTime`, async () => {
    const sim = await simulate();
    let totalMs = 0;
    sim.room.setPatchRate(0);
    sim.room.setSimulationInterval((deltaMs) => (totalMs += deltaMs), 50);
    sim.advance(1000);
    expect(totalMs < 500).toBe(modern);
  });
});
