import { describe, expect, it, vi } from "vitest";
import { versions } from "../support/versions.js";
import { counterRoom } from "./counter-room.js";

describe.each(versions)("a real server on Colyseus $name", (v) => {
  const CounterRoom = counterRoom(v);

  it.each([1, 2])("is played directly and through the proxy (serving %i)", async () => {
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
});
