// Emits the package twice, because many Colyseus servers are CommonJS. Both copies have the same types.
import { chmodSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, relative } from "node:path";
import ts from "typescript";
import { inlineConstants } from "./inline-constants.js";
import { shortenFields } from "./shorten-fields.js";

const formatHost = { getCanonicalFileName: (path) => path, getCurrentDirectory: process.cwd, getNewLine: () => "\n" };

function refuse(...problems) {
  if (problems.length > 0) throw new Error(ts.formatDiagnostics(problems, formatHost));
}

function write(format, path, text) {
  // The command is ESM only.
  if (format === "cjs" && /^src[\\/]cli[\\/]/.test(path)) return;
  mkdirSync(dirname(`dist/${format}/${path}`), { recursive: true });
  writeFileSync(`dist/${format}/${path}`, text);
}

// tsc infers types such as Float64Array<ArrayBuffer>, which TypeScript before 5.7 cannot read.
const forOlderCompilers = (types) => types.replace(/(\dArray|ClampedArray|DataView)<ArrayBuffer(?:Like)?>/g, "$1");

export function compile() {
  // Every install from git waits for this, so checking is left to `npm run typecheck`.
  const configHost = { ...ts.sys, onUnRecoverableConfigFileDiagnostic: refuse };
  const { fileNames, options, errors } = ts.getParsedCommandLineOfConfigFile(
    "tsconfig.build.json",
    { noCheck: true },
    configHost,
  );
  const program = ts.createProgram(fileNames, options);
  refuse(...errors, ...program.getOptionsDiagnostics(), ...program.getSyntacticDiagnostics());
  const compilerOptions = { ...options, module: ts.ModuleKind.CommonJS, moduleResolution: undefined };

  rmSync("dist", { recursive: true, force: true });
  const { diagnostics } = program.emit(undefined, (output, text, _bom, _onError, [{ fileName, text: source }]) => {
    const path = relative(options.outDir, output);
    if (/\.d\.c?ts$/.test(path)) {
      for (const format of ["esm", "cjs"]) write(format, path, forOlderCompilers(text));
    } else {
      write("esm", path, path.endsWith(".js") ? inlineConstants(shortenFields(source, text)) : text);
      write("cjs", path, ts.transpileModule(source, { fileName, compilerOptions }).outputText);
    }
  });
  refuse(...diagnostics);
  chmodSync("dist/esm/src/cli/index.js", 0o755);
  // Bundlers read `sideEffects` from the nearest package.json.
  write("cjs", "package.json", '{ "type": "commonjs", "sideEffects": false }\n');
}
