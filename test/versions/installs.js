// What `npm run test:versions` installs, by folder. docs/versions.md states the oldest and the newest.

const colyseus = (core, schema, transport, client, more = {}) => ({
  "@colyseus/core": core,
  "@colyseus/schema": schema,
  "@colyseus/ws-transport": transport,
  ...(core < "0.17" ? { "colyseus.js": client } : { "@colyseus/sdk": client, express: "5.1.0" }),
  ...more,
});

export const INSTALLS = {
  "oldest/v15": colyseus("0.15.2", "2.0.4", "0.15.0", "0.15.3"),
  "oldest/v16": colyseus("0.16.17", "3.0.62", "0.16.0", "0.16.0"),
  "oldest/v17": colyseus("0.17.28", "4.0.7", "0.17.8", "0.17.35"),
  "oldest/v18": colyseus("0.18.5", "5.0.32", "0.18.2", "0.18.2"),

  "newest/v15": colyseus("0.15.57", "2.0.37", "0.15.3", "0.15.28", { "@colyseus/testing": "0.15.4" }),
  "newest/v16": colyseus("0.16.26", "3.0.76", "0.16.5", "0.16.22", { "@colyseus/testing": "0.16.3" }),
  "newest/v17": colyseus("0.17.51", "4.0.31", "0.17.13", "0.17.43", {
    "@colyseus/testing": "0.17.11",
    "@colyseus/bun-websockets": "0.17.11",
  }),
  "newest/v18": colyseus("0.18.17", "5.0.51", "0.18.4", "0.18.4", { "@colyseus/testing": "0.18.6" }),

  // Apart, because it brings @pm2/io, which the core then loads at a moment of its own, with timers.
  plugins: colyseus("0.18.17", "5.0.51", "0.18.4", "0.18.4", { colyseus: "0.18.8" }),

  "too-old/core": colyseus("0.15.0", "2.0.4", "0.15.0", "0.15.3"),
  "too-old/client": colyseus("0.15.2", "2.0.4", "0.15.0", "0.15.0"),
  "too-old/schema": colyseus("0.16.17", "3.0.42", "0.16.0", "0.16.0"),
  "too-old/views": colyseus("0.16.0", "3.0.53", "0.16.0", "0.16.0"),

  bun: { bun: "1.5.0" },
};
