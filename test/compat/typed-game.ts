// A game as TypeScript users write it, for 0.16. types.test.ts adapts and compiles it for each version.
import { type Client, Room, Server } from "@colyseus/core";
import { ArraySchema, MapSchema, Schema, type } from "@colyseus/schema";
import { Client as Lobby } from "colyseus.js";
import { axis, choice, defineNetcode, sphere, track } from "colyseus-netcode";
import { connectNetcode } from "colyseus-netcode/client";
import { withNetcode } from "colyseus-netcode/server";

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
const same = <A, B>(_proof: Same<A, B>) => {};

export class Point extends Schema {
  @type("number") x = 0;
  @type("number") y = 0;
}

export class Player extends Schema {
  @type(Point) place = new Point();
  @type("string") facing = "left";
  @type("uint8") hp = 100;
  speed = 0;
  // The room's type needs the definition's, which needs this class.
  room?: Generic;
  links = { room: undefined as Plain | undefined, count: 0 };
}

export class Arena extends Schema {
  @type({ map: Player }) players = new MapSchema<Player>();
  @type([Point]) bullets = new ArraySchema<Point>();
  @type(Player) boss?: Player;
  room!: Generic;
}

export const game = defineNetcode({
  input: { run: axis(), face: choice(["left", "right"]) },
  entities: {
    players: track((state: Arena) => state.players, {
      position: ["place.x", "place.y"],
      fields: { facing: "hold" },
      hitboxes: { body: sphere({ radius: 1 }) },
      predict: {
        fields: ["place.x", "speed", "facing"],
        step(player, input, { dt }) {
          same<typeof player, Player>(true);
          same<typeof input.face, "left" | "right">(true);
          player.place.x += input.run * dt;
        },
      },
    }),
    bullets: track((state: Arena) => state.bullets, { position: ["x", "y"] }),
    boss: track((state: Arena) => state.boss, { position: ["place.x", "place.y"], fields: { hp: "hold" } }),
  },
});

// @ts-expect-error: Point has no z.
track((state: Arena) => state.bullets, { position: ["x", "z"] });

// @ts-expect-error: nor has a nested one.
track((state: Arena) => state.players, { position: ["place.x", "place.z"] });
// @ts-expect-error: a string is no coordinate.
track((state: Arena) => state.players, { position: ["place.x", "facing"] });
// @ts-expect-error: a nested field must exist too.
track((state: Arena) => state.players, { position: ["place.x", "place.y"], fields: { "links.cont": "hold" } });
track((state: Arena) => state.players, { position: ["place.x", "place.y"], fields: { "links.count": "hold" } });

export class Generic extends withNetcode(Room<Arena>, game) {
  maxClients = 8;

  onCreate() {
    this.setState(new Arena());
    same<typeof this.state.players, MapSchema<Player>>(true);
    this.netcode.onAction("fire", (client, shot, seen) => {
      const own: Client = client;
      own.leave();
      client.send("hit", client.sessionId);
      // @ts-expect-error: a client has no such member, so it is not `any`.
      client.nonsense;
      const verdict = seen.confirmHitscan(shot);
      if (verdict.hit) verdict.entity.hp -= verdict.hitbox === "body" ? 1 : 0;
      else client.send(verdict.reason, [verdict.missedBy, verdict.wall?.distance, verdict.type, verdict.id]);
      const pellets = seen.confirmShotgun(shot, { pellets: 8, halfAngle: 0.1 });
      if (!pellets.hit) client.send(pellets.reason, [pellets.missedBy, pellets.wall, pellets.type, pellets.id]);
      else for (const { entity } of pellets.hits) entity.room?.broadcast("hit");
      this.netcode.seenAt(0, client);
    });
    this.netcode.hits.onVerdict((record) => (record.hit ? record.hitbox : record.reason));
    this.netcode.onInput((client, input) => client.send("run", input.run.toFixed()));
    this.netcode.on("tier", (client, tier) => tier === "restricted" && client.leave());
    this.onMessage("chat", (client) => this.netcode.emit("chat", 1, { to: client }));
  }

  onJoin(client: Client) {
    this.state.players.set(client.sessionId, new Player());
  }
}

export class Plain extends withNetcode(Room, game, { maxRewindMs: 200 }) {
  state = new Arena();

  async onCreate() {
    this.netcode.onAction("wave", (client) => client.send("wave", this.state.players.size));
  }
}

abstract class Base extends Room<Arena> {
  abstract mode: string;
  protected announce(text: string) {
    this.broadcast("news", text);
  }
}

export class Derived extends withNetcode(Base, game) {
  mode = "duel";

  onCreate() {
    this.netcode.onTick(({ tick }) => this.announce(`${tick} ${this.state.bullets.length}`));
  }
}

const server = new Server();
server.define("generic", Generic);
server.define("plain", Plain);
server.define("derived", Derived);

export async function play(lobby = new Lobby("ws://127.0.0.1:2567")) {
  connectNetcode(await lobby.joinOrCreate("plain"), game);
  const net = connectNetcode(await lobby.joinOrCreate<Arena>("generic"), game);
  net.update(0, { run: 1, face: "left" });
  // @ts-expect-error: not one of the choices.
  net.update(0, { face: "up" });
  for (const [, player] of net.entities.players) same<typeof player.place.x, number>(true);
  for (const [, bullet] of net.entities.bullets) same<typeof bullet.y, number>(true);
  for (const [, boss] of net.entities.boss) same<typeof boss.hp, number>(true);
  // @ts-expect-error: hp is not tracked for players.
  net.entities.players.get("")?.hp;
}
