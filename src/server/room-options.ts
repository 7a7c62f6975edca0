/** The static side of a mixin's room. */
export interface TakesOptions<Options> {
  /** Set this in a subclass to replace some of the mixin's options, such as `record`. */
  netcodeOptions?: Options;
}

/** The mixin's options, then the `netcodeOptions` of each class from there down to the room's own. */
function optionsOf<Options extends object>(room: object, options: Options): Options {
  const overrides: unknown[] = [];
  for (let Class = room.constructor; Class; Class = Object.getPrototypeOf(Class)) {
    if (Object.hasOwn(Class, "netcodeOptions")) overrides.unshift((Class as TakesOptions<Options>).netcodeOptions);
  }
  return Object.assign({}, options, ...overrides);
}

/** A room's options, and the parts that are made from them. Those wait until first use, so that `onCreate` can choose. */
export class RoomSetup<Options extends object, Parts> {
  private options: Options;
  private made: Parts | undefined;

  /** `check` throws on bad options. */
  constructor(
    room: object,
    options: Options,
    private readonly check: (options: Options) => unknown,
    private readonly make: (options: Options) => Parts,
  ) {
    this.options = optionsOf(room, options);
    check(this.options);
  }

  get isMade(): boolean {
    return this.made !== undefined;
  }

  get parts(): Parts {
    return (this.made ??= this.make(this.options));
  }

  configure(changes: Options): void {
    if (this.isMade) {
      throw new Error(
        "netcode.configure: the options are already in use. Call it in onCreate, before any other use of this.netcode.",
      );
    }
    const options = {
      ...this.options,
      ...Object.fromEntries(Object.entries(changes).filter(([, to]) => to !== undefined)),
    };
    this.check(options);
    this.options = options;
  }
}
