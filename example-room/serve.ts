import { createServer as createHttpServer } from "node:http";
import { fileURLToPath } from "node:url";
import { WebSocketTransport } from "@colyseus/ws-transport";
import { Server } from "colyseus";
import { createLogger, createServer as createViteServer } from "vite";
import { offerRecordings } from "./replay/recordings.js";

const LOOPBACK = "127.0.0.1";
/** Vite's own list, which this replaces, and recordings, which only `offerRecordings` may hand out. */
const NEVER_SERVED = [
  ".env",
  ".env.*",
  "*.{crt,pem,key,p12,pfx,cer,der}",
  ".npmrc",
  ".yarnrc.yml",
  "**/.git/**",
  "*.cnreplay",
];
const root = fileURLToPath(new URL(".", import.meta.url));

/**
 * A development server: Vite serves the pages, and passes /colyseus on to Colyseus.
 * A busy port gives way to the next. With `reload`, a page reloads when its source changes.
 * `replays` is the directory that the replay page lists. `hasDatagrams` tells the panel that the rooms offer them.
 */
export async function serve(
  { port = 2567, host = LOOPBACK, reload = true, replays = "replays", hasDatagrams = false },
  defineRooms: (colyseus: Server) => void,
) {
  const http = createHttpServer();
  const transport = new WebSocketTransport({ server: http });
  const colyseus = new Server({ transport, greet: false, gracefullyShutdown: false });
  defineRooms(colyseus);
  await colyseus.listen(0, LOOPBACK);
  const address = http.address();
  const target = `http://${LOOPBACK}:${typeof address === "object" && address?.port}`;

  const logger = createLogger("warn");
  const vite = await createViteServer({
    root,
    configFile: false,
    appType: "mpa",
    // A closed tab breaks its socket, which is no error.
    customLogger: { ...logger, error: (text, options) => text.includes("ws proxy") || logger.error(text, options) },
    plugins: [
      {
        name: "recordings",
        configureServer: ({ middlewares }) => void middlewares.use("/recordings", offerRecordings(replays)),
      },
      {
        name: "datagrams",
        transformIndexHtml: () => (hasDatagrams ? [{ tag: "meta", attrs: { name: "datagrams" } }] : []),
      },
    ],
    resolve: { tsconfigPaths: true },
    server: {
      port,
      host,
      watch: reload ? {} : null,
      fs: { allow: [root], deny: NEVER_SERVED },
      proxy: { "/colyseus/": { target, ws: true, rewrite: (path) => path.slice("/colyseus".length) } },
    },
  });
  await vite.listen();
  return {
    urls: [...(vite.resolvedUrls?.local ?? []), ...(vite.resolvedUrls?.network ?? [])],
    async close() {
      await colyseus.gracefullyShutdown(false);
      http.closeAllConnections();
      await vite.close();
    },
  };
}
