import { groupHashes, shortSum } from "../../src/history/digest.js";
import type { Frame, History } from "../../src/history/history.js";
import { type Listing, MAX_LISTING_BYTES } from "../../src/wire/packet.js";

/** Lists what a frame has in the groups whose sums are not the server's, for as long as there is room. */
export function listDifferences(history: History, frame: Frame, sums: number[]): Listing {
  const listing: Listing = [[], []];
  let bytes = 8;
  const fits = (item: unknown) =>
    (bytes += new TextEncoder().encode(JSON.stringify(item)).length + 1) <= MAX_LISTING_BYTES;
  for (const [index, { sum, members }] of groupHashes(history, frame, undefined, sums.length).entries()) {
    if (shortSum(sum, frame) === sums[index]) continue;
    const entities = members.map(([{ table, id }, hash]): Listing[1][number] => [table.layout.index, id, hash]);
    const listed = fits(index) ? entities.filter(fits) : [];
    // What is left out counts as missing. So a group is cut short only if it could never fit.
    if (bytes > MAX_LISTING_BYTES && listing[0].length > 0) break;
    listing[0].push(index);
    listing[1].push(...listed);
  }
  return listing;
}
