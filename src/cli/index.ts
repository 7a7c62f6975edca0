#!/usr/bin/env node
import { type Command, explain } from "./command.js";
import { init } from "./init.js";
import { proxy } from "./proxy.js";
import { replay } from "./replay.js";

const commands: Record<string, Command> = {
  init,
  proxy,
  replay,
};

const HELP_FLAGS = ["--help", "-h"];

function overview(): string {
  const rows = Object.entries(commands).map(([name, { summary }]) => `  ${name.padEnd(8)}${summary}`);
  return `Usage: colyseus-netcode COMMAND [options]\n\n${rows.join("\n")}\n\nAdd --help to a command for its options.`;
}

async function main([name = "--help", ...args]: string[]): Promise<void> {
  if (name === "help" && args.length > 0) return main([args[0], "--help"]);
  if (name === "help" || HELP_FLAGS.includes(name)) return console.log(overview());
  if (!Object.hasOwn(commands, name)) {
    throw new Error(`There is no command "${name}"; choose from ${Object.keys(commands).join(", ")}.`);
  }
  if (args.some((arg) => HELP_FLAGS.includes(arg))) return console.log(commands[name].help);
  await commands[name].run(args);
}

main(process.argv.slice(2)).catch((error) => {
  console.error(explain(error));
  process.exitCode = 1;
});
