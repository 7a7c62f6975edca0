import type { Socket } from "node:net";
import { describe, expect, onTestFinished, test } from "vitest";
import { defineRange, rangeRoom, withTarget } from "../support/range.js";
import { versions } from "../support/versions.js";
import { live, until, watchConsole } from "./live.js";

const game = defineRange();

describe.each(versions)("on Colyseus $name", (v) => {
  test("patches that wait in a socket arrive as they were written", async () => {
    const logged = watchConsole();
    const world = await live(v, rangeRoom(v, game, { options: { secondLane: false }, setup: withTarget }), game);
    const player = await world.join();
    await world.expectExact(player);
    // A corked socket keeps what it is given, as one does whose system buffer is full.
    const socket = world.room.clients[0].ref._socket;
    socket.cork();
    await until(() => socket._writableState.bufferedRequestCount > 20);
    socket.uncork();
    let heard = 0;
    player.room.onStateChange(() => heard++);
    await until(() => heard > 20 || logged.length > 0);
    expect(logged).toEqual([]);
    await world.expectExact(player);
  });

  test("a full state that waits in a socket is not changed by the next client's", async () => {
    let socket: Socket;
    class Slow extends rangeRoom(v, game, { setup: withTarget }) {
      sendFullState(client) {
        if (!socket) (socket = client.ref._socket).cork();
        super.sendFullState(client);
      }
    }
    const server = await v.serve({ slow: Slow });
    onTestFinished(() => server.close());
    const joining = server.join("slow");
    await until(() => socket);
    const waiting = () => socket._writableState.getBuffer().map(({ chunk }) => Buffer.from(chunk).toString("hex"));
    const written = waiting();
    const second = await server.join("slow");
    await until(() => second.state?.players?.size === 2);
    expect(waiting().slice(0, written.length)).toEqual(written);
    socket.uncork();
    const first = await joining;
    await until(() => first.state?.players?.size === 2);
  });
});
