// Type-checks every TypeScript sample in the manual as a module of its own, and follows every relative link.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import ts from "typescript";

const pages = ["README.md", "example-room/README.md", ...readdirSync("docs").map((name) => `docs/${name}`)].filter(
  (page) => page.endsWith(".md") && existsSync(page),
);
const problems = [];
const samples = new Map();

const anchorsOf = (page) =>
  [...readFileSync(page, "utf8").matchAll(/^#+ (.*)$/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

for (const page of pages) {
  const text = readFileSync(page, "utf8");
  for (const { 1: extension, 2: code, index } of text.matchAll(/^```(tsx?)\n(.*?)^```/gms)) {
    const line = text.slice(0, index).split("\n").length;
    samples.set(resolve(`${page}.${line}.${extension}`), { page, line, code: `${code}\nexport {};` });
  }
  for (const [link, path, anchor] of text
    .replace(/^```.*?^```/gms, "")
    .matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)) {
    const target = path ? resolve(dirname(page), path) : page;
    if (!existsSync(target) || (anchor && !anchorsOf(target).includes(anchor)))
      problems.push(`${page}: dead link ${link}`);
  }
}

const { config } = ts.readConfigFile("tsconfig.json", ts.sys.readFile);
const options = {
  ...ts.parseJsonConfigFileContent(config, ts.sys, ".").options,
  module: ts.ModuleKind.Preserve,
  moduleResolution: ts.ModuleResolutionKind.Bundler,
  jsx: ts.JsxEmit.ReactJSX,
  experimentalDecorators: true,
  noUnusedLocals: false,
  noUnusedParameters: false,
};
const host = ts.createCompilerHost(options);
const { readFile } = host;
host.readFile = (path) => samples.get(resolve(path))?.code ?? readFile(path);

const program = ts.createProgram([...samples.keys()], options, host);
for (const { file, start, messageText } of ts.getPreEmitDiagnostics(program)) {
  const sample = file && samples.get(resolve(file.fileName));
  const line = (sample?.line ?? 0) + (file?.getLineAndCharacterOfPosition(start).line ?? 0) + 1;
  problems.push(`${sample?.page ?? file?.fileName}:${line}: ${ts.flattenDiagnosticMessageText(messageText, "\n")}`);
}

console.log(
  problems.join("\n") || `${samples.size} samples in ${pages.length} pages type-check, and every link leads somewhere.`,
);
process.exitCode = problems.length > 0 ? 1 : 0;
