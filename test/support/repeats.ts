// Many tests are repeated for each generation of Colyseus, or each link, under names that differ only in that.
// `npm test` runs one of each such set. `npm run test:repeats` runs the others, and the files named `endurance`.
import { beforeEach, inject } from "vitest";

/** The first of each list that a set has is the one that `npm test` runs. */
const GENERATIONS = ["0.16", "0.18", "0.17", "0.15"];
const LINKS = ["mobile", "lossy", "lopsided", "wifi", "weak", "patchy", "broadband", "clean"];

const CHOICES = [...GENERATIONS, ...LINKS];
const CHOICE = new RegExp(`\\b(${CHOICES.map((name) => name.replace(".", "\\.")).join("|")})\\b`, "g");

const testsIn = (task) => task.tasks?.flatMap(testsIn) ?? (task.mode === "run" ? [task] : []);
const rank = (name) => (name.match(CHOICE) ?? []).reduce((sum, choice) => sum + CHOICES.indexOf(choice), 0);

function namesOfRepeats(file) {
  const names = testsIn(file).map(({ fullTestName }) => fullTestName);
  if (file.name.endsWith("endurance.test.ts")) return new Set(names);
  const chosen = new Map();
  for (const name of names.toSorted((a, b) => rank(b) - rank(a))) chosen.set(name.replace(CHOICE, "*"), name);
  return new Set(names.filter((name) => chosen.get(name.replace(CHOICE, "*")) !== name));
}

const mode = inject("mode");
let repeats: Set<string>;

if (mode === "once" || mode === "repeats") {
  beforeEach(({ task, skip }) => {
    repeats ??= namesOfRepeats(task.file);
    skip(repeats.has(task.fullTestName) === (mode === "once"));
  });
}
