import { expect, test } from "vitest";

export const [KIB, MIB] = [1024, 1024 * 1024];
export const repeat = (count, run) => Array.from({ length: count }, (_, index) => run(index));
/** A string that is this long as JSON. */
export const json = (length) => "x".repeat(length - 2);

/** A row is what holds within a limit, a value just within it, one just past it, and a probe of whether it holds. */
export function testEdges(rows) {
  test.each(rows)("%s at %d, and not at %d", async (_, within, past, holds) => {
    expect([await holds(within), await holds(past)]).toEqual([true, false]);
  });
}

/** Only one simulation may be open at a time, and each edge needs two. */
export async function inRoom(open, play) {
  const match = await open();
  const result = await play(match);
  await match.sim.dispose();
  return result;
}
