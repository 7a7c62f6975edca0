/** One subcommand of `colyseus-netcode`. */
export interface Command {
  /** One line for the list of commands. */
  readonly summary: string;
  /** What `--help` prints. */
  readonly help: string;
  /** Takes the arguments after the command's name. What it throws is shown as its message alone. */
  run(args: string[]): Promise<void> | void;
}
