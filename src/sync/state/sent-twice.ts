import { changesOf, describeField } from "../../colyseus/schema.js";
import type { TrackedType } from "../../definition/tracked-type.js";

/** A streamed field that Schema sends too costs both ways, and reaches clients from whom the stream hides it. */
export function warnIfSentTwice({ name, numbers, held }: TrackedType, entity: object): void {
  const Class = entity.constructor;
  const twice = changesOf(entity)?.parent ? [...numbers, ...held].filter((keys) => describeField(Class, keys)) : [];
  if (twice.length === 0) return;
  const fields = twice.map((keys) => `"${keys.join(".")}"`).join(", ");
  console.warn(
    `colyseus-netcode: track("${name}") is streamed, and Schema sends ${fields} too. ` +
      `Take @type off them in ${Class.name}, and read them from net.entities.`,
  );
}
