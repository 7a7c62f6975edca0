import { box, sphere } from "../definition/hitboxes.js";
import type { Life } from "../history/history.js";
import { readLine, readVector } from "../hits/read.js";
import type { Aim, Hit, Line } from "../hits/types.js";
import type { Rewind } from "./rewind.js";
import { ShotJudge } from "./shot-judge.js";
import type { Judged, Tested } from "./verdict.js";

type Region = Parameters<typeof box>[0] | Parameters<typeof sphere>[0];

/** What a game gave a query, unchecked. */
export interface Question {
  readonly query: NonNullable<Tested["query"]>;
  readonly ray?: Aim;
  readonly range?: number;
  readonly radius?: number;
  readonly halfAngle?: number;
  readonly region?: Region;
}

/** Puts what a query found as verdicts, one for each entity or a miss. `granted` is what its weapon was allowed. */
export function noteQuery(
  rewind: Rewind,
  { grantedMs, adjusted }: Pick<Judged, "grantedMs" | "adjusted">,
  { query, ray: aim, range, radius, halfAngle, region: given }: Question,
  found: readonly Hit[],
): void {
  const { picture, source } = rewind;
  const { scene } = source.hits;
  const ray = readLine(aim, scene.flat, range, radius);
  const at = readVector(given?.at, scene.flat);
  const region = at && (query === "overlapBox" ? box : sphere)({ ...given, at } as never);
  if (!ray && !region) return;
  const judge = Object.assign(new ShotJudge(rewind, {}), { grantedMs, adjusted });
  const verdicts = found.map((hit) => {
    const life = scene.rig(hit.type).table.lifeAt(hit.id, picture.view.frame) as Life;
    const verdict = judge.settle({ ...hit, life, entry: hit.distance }, ray as Line);
    return verdict.hit ? { ...hit, ...verdict } : verdict;
  });
  for (const verdict of verdicts.length > 0 ? verdicts : [judge.miss("missed", ray)]) {
    source.hits.announce(verdict, rewind, picture, { query, region, halfAngle });
  }
}
