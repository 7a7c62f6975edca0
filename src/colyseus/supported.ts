/** The error for a Colyseus that lacks a private member. docs/versions.md has the range for each package. */
export const unsupported = (member: string): Error =>
  new Error(
    `colyseus-netcode: this Colyseus has no ${member}. It supports Colyseus 0.15 to 0.18: update the Colyseus ` +
      "packages within their line, or colyseus-netcode for a later one. See docs/versions.md.",
  );

/** Throws unless `object` has each member. Dots lead into a member. */
export function needMembers(label: string, object: unknown, paths: readonly string[]): void {
  for (const path of paths) {
    const value = path.split(".").reduce((parent, key) => (parent as Record<string, unknown>)?.[key], object);
    if (value === undefined) throw unsupported(`${label}.${path}`);
  }
}
