/** The static side of a mixin's room. */
export interface TakesOptions<Options> {
  /** Set this in a subclass to replace some of the mixin's options, such as `record`. */
  netcodeOptions?: Options;
}

/** The mixin's options, then the `netcodeOptions` of each class from there down to the room's own. */
export function optionsOf<Options extends object>(room: object, options: Options): Options {
  const overrides: unknown[] = [];
  for (let Class = room.constructor; Class; Class = Object.getPrototypeOf(Class)) {
    if (Object.hasOwn(Class, "netcodeOptions")) overrides.unshift((Class as TakesOptions<Options>).netcodeOptions);
  }
  return Object.assign({}, options, ...overrides);
}
