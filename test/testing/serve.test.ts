import { describe, expect, it, onTestFinished, vi } from "vitest";
import { versions } from "../support/versions.js";
import { counterRoom } from "./counter-room.js";
import { joined, simulated } from "./simulated.js";

describe.each(versions)("a real server on Colyseus $name", (v) => {
  const CounterRoom = counterRoom(v);

  it("is played directly and through the proxy", async () => {
    const server = await v.serve({ counter: CounterRoom });
    try {
      const direct = await server.join("counter");
      const distant = await server.join("counter", { link: "broadband" });
      distant.send("move", 3);
      await vi.waitFor(() => expect(direct.state.players.get(distant.sessionId).x).toBe(3), 20_000);
      expect(await distant.leave()).toBe(4000);
    } finally {
      await server.close();
    }
    expect(server.rooms.map((room) => room.log)).toEqual([["join", "join", "leave", "leave", "dispose"]]);
  });

  it("sends the same bytes as a simulated one", async () => {
    const framesFrom = ([client]) => {
      const frames = [];
      const raw = vi.spyOn(client, "raw").mockImplementation((data) => frames.push([...data]));
      client.send("text", { nested: ["é", 1.5, null] });
      client.send(300);
      client.send("packed", new Uint8Array(300).fill(7));
      client.sendBytes("__raw", Uint8Array.of(1, 2, 3));
      client.error(4321, "A reason that is longer than thirty-one letters");
      raw.mockRestore();
      return frames;
    };
    const server = await v.serve({ counter: CounterRoom });
    onTestFinished(server.close);
    const room = await server.join("counter");
    await vi.waitFor(() => expect(room.state.players.size).toBe(1), 20_000);
    const real = framesFrom(server.rooms[0].clients);
    await server.close();

    const sim = await simulated(v);
    await joined(sim);
    expect(real.length).toBe(5);
    expect(framesFrom(sim.room.clients)).toEqual(real);
  });
});
