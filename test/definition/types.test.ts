import { join } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";

const root = join(import.meta.dirname, "../..");
const paths = ["definition/declared-game.ts", "rollback/declared-simulation.ts"].map((path) =>
  join(root, "test", path),
);

test.each([true, false])(
  "declared messages are typed, and typos do not compile, with strictNullChecks %s",
  (strictNullChecks) => {
    const { config } = ts.readConfigFile(join(root, "tsconfig.json"), ts.sys.readFile);
    const { options } = ts.parseJsonConfigFileContent(config, ts.sys, root);
    const program = ts.createProgram(paths, { ...options, strictNullChecks, declaration: true });
    for (const file of paths.map((path) => program.getSourceFile(path))) {
      const problems = [...program.getSemanticDiagnostics(file), ...program.getDeclarationDiagnostics(file)].map(
        ({ start, messageText }) =>
          `${file.getLineAndCharacterOfPosition(start).line + 1}: ${ts.flattenDiagnosticMessageText(messageText, "\n")}`,
      );
      expect(problems).toEqual([]);
    }
  },
);
