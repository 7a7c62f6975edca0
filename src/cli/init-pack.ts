import { execSync } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

const TEMPLATE = "example-room/";

/** The running package, as a new project needs it. */
export interface Packed {
  readonly tarballName: string;
  readonly tarball: Buffer;
  /** The files of the example games, by their paths within it. */
  readonly template: ReadonlyMap<string, Buffer>;
  /** The ranges of the libraries that the example is tested with. */
  readonly ranges: Readonly<Record<string, string>>;
}

/**
 * Packs the package that is running. Whether it came from a git URL, a tarball or a checkout,
 * the new project gets this very version, and needs no way back to where it came from.
 */
export function packSelf(): Packed {
  const root = dirname(createRequire(import.meta.url).resolve("colyseus-netcode/package.json"));
  // Without its scripts, because `prepare` would build it again, and an installed copy has no source.
  const { scripts: _, workspaces: __, ...manifest } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  if (!existsSync(join(root, manifest.main))) throw new Error(`Run "npm run build" in ${root} first.`);

  const stage = mkdtempSync(join(tmpdir(), "colyseus-netcode-"));
  try {
    for (const name of [...manifest.files, "README.md", "LICENSE"]) {
      if (existsSync(join(root, name))) cpSync(join(root, name), join(stage, name), { recursive: true });
    }
    writeFileSync(join(stage, "package.json"), JSON.stringify(manifest, null, 2));
    const { filename, files } = npmPack(stage);
    const template = files
      .filter(({ path }) => path.startsWith(TEMPLATE))
      .map(({ path }) => [path.slice(TEMPLATE.length), readFileSync(join(stage, path))] as const);
    return {
      tarballName: filename,
      tarball: readFileSync(join(stage, filename)),
      template: new Map(template),
      ranges: manifest.devDependencies,
    };
  } finally {
    rmSync(stage, { recursive: true, force: true });
  }
}

function npmPack(cwd: string): { filename: string; files: { path: string }[] } {
  try {
    // The flags undo any settings that `npx` hands down.
    const command = "npm pack --json --pack-destination=. --dry-run=false --workspaces=false";
    return Object.values(JSON.parse(execSync(command, { cwd, encoding: "utf8", stdio: "pipe" })))[0] as never;
  } catch (error) {
    const [reason] = String((error as { stderr?: string }).stderr || error).split("\n");
    throw new Error(`init needs npm to pack colyseus-netcode into the project, and "npm pack" failed: ${reason}`);
  }
}
