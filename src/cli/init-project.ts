import type { Packed } from "./init-pack.js";

/** The lines of Colyseus that a new project can target. */
export const COLYSEUS_LINES = ["0.18", "0.16"] as const;
export type ColyseusLine = (typeof COLYSEUS_LINES)[number];

/** What a new project can start from: one small game, or all the examples. */
export const TEMPLATES = ["starter", "examples"] as const;
export type Template = (typeof TEMPLATES)[number];

/** Among the examples' files. */
const STARTER = "starter/";
const CLIENT = { "0.18": "@colyseus/sdk", "0.16": "colyseus.js" };
const DOCS = "node_modules/colyseus-netcode/docs";

// Peers are not installed unasked (see NPMRC), so those that `colyseus` loads are listed.
const COLYSEUS_0_18 = {
  "@colyseus/core": "^0.18.17",
  "@colyseus/schema": "^5.0.34",
  "@colyseus/sdk": "^0.18.4",
  "@colyseus/ws-transport": "^0.18.4",
  colyseus: "^0.18.8",
  express: "^5.0.0",
};
const COLYSEUS_0_16 = [
  ...["auth", "core", "redis-driver", "redis-presence", "schema", "ws-transport"].map((name) => `@colyseus/${name}`),
  ...["colyseus", "colyseus.js", "express"],
];

const NPMRC = `# \`colyseus\` names uWebSockets as a peer, which npm would fetch from GitHub. This game uses the ws transport.
legacy-peer-deps=true
`;

const TSCONFIG = {
  compilerOptions: {
    target: "ES2022",
    module: "NodeNext",
    lib: ["ES2023", "DOM", "DOM.Iterable"],
    types: ["node"],
    strict: true,
    isolatedModules: true,
    skipLibCheck: true,
    noEmit: true,
  },
};

const VITEST_0_18 = `import { defineConfig } from "vitest/config";

export default defineConfig({
  // Node 20 has no global WebSocket, which Colyseus's client needs to reconnect.
  test: { execArgv: "WebSocket" in globalThis ? [] : ["--experimental-websocket"] },
});
`;

const NODE_20_NOTE = `Colyseus 0.18 asks for Node 22, so on Node 20 \`npm install\` warns of the engine. The project and its tests run all the
same. Node 20 has no global \`WebSocket\`, without which neither the server nor a client in Node can reconnect. \`npm start\` and
\`npm test\` turn it on, and a script of your own needs \`node --experimental-websocket\`. Browsers have their own.
`;

/** Every file of a new project, by its path. */
export function projectFiles(
  folderName: string,
  line: ColyseusLine,
  template: Template,
  packed: Packed,
): Map<string, Buffer | string> {
  const name = packageName(folderName);
  const tarballPath = `vendor/${packed.tarballName}`;
  const isStarter = template === "starter";
  const files = new Map<string, Buffer | string>();
  for (const [path, bytes] of packed.template) {
    if (path.startsWith(STARTER) !== isStarter) continue;
    files.set(
      path.replace(STARTER, ""),
      path.endsWith(".ts") ? String(bytes).replaceAll('"colyseus.js"', `"${CLIENT[line]}"`) : bytes,
    );
  }
  files.set(
    "README.md",
    readme(name, line, tarballPath, isStarter ? undefined : String(packed.template.get("README.md"))),
  );
  files.set("package.json", json(manifest(name, line, tarballPath, isStarter, packed.ranges)));
  files.set("tsconfig.json", json(TSCONFIG));
  files.set(".gitignore", "node_modules/\nreplays/\n");
  files.set(".npmrc", NPMRC);
  if (line === "0.18") files.set("vitest.config.ts", VITEST_0_18);
  return files.set(tarballPath, packed.tarball);
}

const json = (value: object) => `${JSON.stringify(value, null, 2)}\n`;

/** A name that npm takes, whatever the folder is called. */
function packageName(folderName: string): string {
  const words = folderName
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .slice(0, 100)
    .match(/[a-z\d]+/g);
  return words?.join("-") ?? "game";
}

function manifest(name: string, line: ColyseusLine, tarballPath: string, isStarter: boolean, ranges: Packed["ranges"]) {
  const tested = (names: string[]) => Object.fromEntries(names.map((library) => [library, ranges[library]]));
  const start = line === "0.18" ? "tsx --experimental-websocket start.ts" : "tsx start.ts";
  return {
    name,
    private: true,
    type: "module",
    engines: { node: "^20.19.0 || >=22.12.0" },
    scripts: { start, test: "vitest run", typecheck: "tsc" },
    dependencies: {
      ...(line === "0.18" ? COLYSEUS_0_18 : tested(COLYSEUS_0_16)),
      "colyseus-netcode": `file:${tarballPath}`,
      ...tested(isStarter ? ["tsx", "vite"] : ["three", "tsx", "vite", "zod"]),
    },
    devDependencies: tested(["@types/node", ...(isStarter ? [] : ["@types/three"]), "typescript", "vitest"]),
  };
}

const STARTER_OPENING = `One small 2D game with prediction, a lag-compensated shot, the debug overlay and a test. A bot gives one person
something to shoot at.`;

const STARTER_SECTIONS = `
## Files

| File | Job |
|---|---|
| \`game.ts\` | What both sides share: the input, the tracked fields, the hitbox and the movement |
| \`room.ts\` | The state, and the room that judges shots |
| \`client.ts\`, \`index.html\` | The page: controls, drawing and the overlay |
| \`start.ts\` | The development server |
| \`room.test.ts\` | Plays the room over a slow link |

For a 3D shooter, a rollback duel and a large streamed world, run \`npx colyseus-netcode init DIR --template examples\`.
`;

const EXAMPLES_OPENING = `Three games to start from: a 3D first-person **arena** with prediction, interpolation and lag compensation, a 2D air
hockey **duel** on rollback, and a top-down **swarm** of thousands of streamed entities. All have bots, so one person can play.`;

/** An opening of its own, and then the sections of the examples' README, or without one the starter's. */
function readme(name: string, line: ColyseusLine, tarballPath: string, example: string | undefined): string {
  const sections = example?.slice(example.indexOf("\n## ")).replaceAll("](../docs/", `](${DOCS}/`) ?? STARTER_SECTIONS;
  return `# ${name}

${example ? EXAMPLES_OPENING : STARTER_OPENING} It runs on Colyseus ${line} and colyseus-netcode.

\`\`\`sh
npm install
npm start           # prints the addresses; PORT and HOST change them
npm test            # plays the real room in virtual time, with no browser
npm run typecheck
\`\`\`

It listens on 127.0.0.1, at port 2567 or the next free one. This is a development server, which also serves the files
in this folder.

colyseus-netcode is installed from \`${tarballPath}\`, so commit that file. To change its version,
\`npm install\` another tarball or a git URL. Its manual is in \`${DOCS}\`.
${line === "0.18" ? `\n${NODE_20_NOTE}` : ""}${sections}`;
}
