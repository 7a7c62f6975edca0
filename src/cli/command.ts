/** One subcommand of `colyseus-netcode`. */
export interface Command {
  /** One line for the list of commands. */
  readonly summary: string;
  /** What `--help` prints. */
  readonly help: string;
  /** Takes the arguments after the command's name. What it throws is shown as its message alone. */
  run(args: string[]): Promise<void> | void;
}

/** What to show of an error. `parseArgs` follows its first sentence with advice on syntax that seldom applies. */
export const explain = ({ code, message }: NodeJS.ErrnoException): string =>
  code?.startsWith("ERR_PARSE_ARGS") ? `${message.split(/\.(?:\s|$)/)[0]}; see --help.` : message;
