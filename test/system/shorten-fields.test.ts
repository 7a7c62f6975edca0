import ts from "typescript";
import { expect, test } from "vitest";
import { shortenFields } from "../../scripts/shorten-fields.js";

const compilerOptions = { target: ts.ScriptTarget.ES2022, useDefineForClassFields: false };

/** The keys of a built `Box` whose body has `members`, after checking that `run` gives what it did before. */
function keysWith(members) {
  const source = `class Box { private count = 2; open = 1; constructor(private readonly size = 3) {} ${members} }`;
  const built = ts.transpileModule(source, { compilerOptions }).outputText;
  const [before, after] = [built, shortenFields(source, built)].map((text) =>
    new Function(`${text}; return new Box()`)(),
  );
  expect(after.run()).toEqual(before.run());
  return Object.keys(after).sort().join();
}

test.each([
  "run() { return this.count++ * this.size + this.count }",
  "run() { const { count, size: side = 0, open } = this; return { count, side, open } }",
  "private twice() { return [1].map(() => 2 * this.count) } run() { return this.twice() }",
])("private fields are shortened in %s", (members) => expect(keysWith(members)).toBe("$a,$b,open"));

test.each([
  "run() { return new Box().count }",
  "run() { const self = this; const { count } = self; return count }",
  "run() { return { count: 7, get() { return this.count } }.get() }",
])("a field that is named on another object is kept in %s", (members) =>
  expect(keysWith(members)).toBe("$a,count,open"),
);

test.each([
  'run(name = "count") { return this[name] }',
  "run() { return { ...this } }",
  "run() { const { open, ...rest } = this; return rest }",
  "run() { Object.assign(this, { count: 5 }); return this.count }",
  'run() { return "count" in this }',
  "run() { let count; ({ count } = this); return count }",
])("every field is kept in %s", (members) => expect(keysWith(members)).toBe("count,open,size"));
