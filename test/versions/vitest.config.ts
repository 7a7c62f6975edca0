// Runs tests against the four generations of Colyseus that are installed under COLYSEUS_SET, in place of the usual four.
import { defineConfig } from "vitest/config";
import usual from "../../vitest.config.js";

const { projects, exclude, ...options } = usual.test;
const generations = {
  find: /^\.\.\/compat\/(v1\d)\/index\.js$/,
  replacement: `${process.env.COLYSEUS_SET}/$1/index.ts`,
};

export default defineConfig({
  resolve: { alias: [...usual.resolve.alias, generations] },
  test: { ...options, include: ["test/**/*.test.ts"] },
});
