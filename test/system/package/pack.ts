import { cpSync, existsSync, mkdtempSync, readdirSync, realpathSync, symlinkSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { folderWith, root, run } from "./shell.js";

/** Packs a copy of the working tree, and installs the tarball alone in a project of its own. */
export default async function pack({ provide }) {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), "netcode-package-")));
  const remove = () => rm(scratch, { recursive: true, force: true });
  try {
    const checkout = join(scratch, "checkout");
    const listed = await run(root, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard");
    for (const path of listed.split("\0")) {
      if (path && existsSync(join(root, path))) cpSync(join(root, path), join(checkout, path));
    }
    symlinkSync(join(root, "node_modules"), join(checkout, "node_modules"));
    // What work in a checkout leaves behind, and no user should get.
    folderWith(join(checkout, "dist"), { "stale.js": "" });
    folderWith(join(checkout, "example-room/node_modules/.vite"), { "cache.js": "" });
    folderWith(join(checkout, "example-room/replays"), { "match.cnreplay": "" });
    folderWith(join(checkout, "example-room"), { ".env": "", ".env.local": "" });

    await run(checkout, "npm", "pack", "--pack-destination", scratch);
    const tarball = join(scratch, String(readdirSync(scratch).find((name) => name.endsWith(".tgz"))));
    const bare = folderWith(join(scratch, "bare"), { "package.json": {} });
    await run(bare, "npm", "install", tarball);
    provide("packed", { scratch, checkout, tarball, bare, bin: join(bare, "node_modules/.bin/colyseus-netcode") });
  } catch (error) {
    await remove();
    throw error;
  }
  return remove;
}
