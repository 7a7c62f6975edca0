import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import ts from "typescript";
import { beforeAll, describe, expect, test } from "vitest";

const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));
const source = readFileSync(pathOf("typed-game.ts"), "utf8");
const modern = source.replace('"colyseus.js"', '"@colyseus/sdk"').replaceAll("Room<Arena>", "Room<{ state: Arena }>");

// Each copy lies in a version's folder, so its imports find that version.
const games = new Map([
  [pathOf("v15/typed-game.ts"), source],
  [pathOf("v16/typed-game.ts"), source],
  [pathOf("v17/typed-game.ts"), modern],
  [pathOf("v18/typed-game.ts"), modern],
]);

function compile(strictNullChecks: boolean): ts.Program {
  const { config } = ts.readConfigFile(pathOf("../../tsconfig.json"), ts.sys.readFile);
  const { options } = ts.parseJsonConfigFileContent(config, ts.sys, pathOf("../.."));
  // As in Colyseus's project templates.
  Object.assign(options, {
    module: ts.ModuleKind.ESNext,
    moduleResolution: ts.ModuleResolutionKind.Bundler,
    experimentalDecorators: true,
    useDefineForClassFields: false,
    declaration: true,
    strictNullChecks,
  });
  const host = ts.createCompilerHost(options);
  host.readFile = (path) => games.get(path) ?? ts.sys.readFile(path);
  return ts.createProgram([...games.keys()], options, host);
}

describe.each([true, false])("with strictNullChecks %s", (strictNullChecks) => {
  let program: ts.Program;
  beforeAll(() => {
    program = compile(strictNullChecks);
  });

  test.each(["15", "16", "17", "18"])("a game type-checks against the types of 0.%s", (minor) => {
    const file = program.getSourceFile(pathOf(`v${minor}/typed-game.ts`));
    const problems = [...program.getSemanticDiagnostics(file), ...program.getDeclarationDiagnostics(file)];
    const lines = problems.map(
      ({ start, messageText }) =>
        `${file.getLineAndCharacterOfPosition(start).line + 1}: ${ts.flattenDiagnosticMessageText(messageText, "\n")}`,
    );
    expect(lines).toEqual([]);
  });
});
