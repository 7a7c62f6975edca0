// Gives private fields short names in the built ES modules, since a game's minifier must leave every property as it is.
// Methods keep theirs, for stack traces. TypeScript lets only a class's own body name a private field, so that is all
// that has to change, and a field that the body uses in any but the plainest ways keeps its name.
import ts from "typescript";

const parse = (name, text) => ts.createSourceFile(name, text, ts.ScriptTarget.Latest, true);
const isThis = (node) => node?.kind === ts.SyntaxKind.ThisKeyword;
const LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/** A subclass is left alone, so that its names cannot meet those of its base. */
const baseClasses = (file) =>
  file.statements.filter(
    (node) =>
      ts.isClassDeclaration(node) && !node.heritageClauses?.some(({ token }) => token === ts.SyntaxKind.ExtendsKeyword),
  );

function privateFields({ members }) {
  const { Private, Static } = ts.ModifierFlags;
  return members
    .flatMap((member) => (ts.isConstructorDeclaration(member) ? member.parameters : member))
    .filter((node) => ts.isPropertyDeclaration(node) || ts.isParameter(node))
    .filter((node) => (ts.getCombinedModifierFlags(node) & (Private | Static)) === Private)
    .map(({ name }) => name.text);
}

/** Whether this use of `this` may reach fields by names that are not written beside it. */
function isReflected(node) {
  const { parent } = node;
  if (ts.isElementAccessExpression(parent) || ts.isSpreadAssignment(parent) || ts.isForInStatement(parent)) return true;
  if (ts.isCallExpression(parent))
    return /^(Object|Reflect|JSON)\.|^structuredClone$/.test(parent.expression.getText());
  if (ts.isBinaryExpression(parent))
    return parent.operatorToken.kind === ts.SyntaxKind.InKeyword || ts.isObjectLiteralExpression(parent.left);
  const pattern =
    ts.isVariableDeclaration(parent) && ts.isObjectBindingPattern(parent.name) ? parent.name.elements : [];
  return pattern.some(
    (element) => element.dotDotDotToken || (element.propertyName && !ts.isIdentifier(element.propertyName)),
  );
}

/** For each field that can safely be renamed, the identifiers that name it in a built class. */
function usesOf(built, fields) {
  const uses = new Map(fields.map((name) => [name, []]));
  // The same name on anything but `this` may be another instance's field.
  const note = (name, isOwn) => (isOwn ? uses.get(name.text)?.push(name) : uses.delete(name.text));
  const visit = (node, isOurThis) => {
    if (isThis(node) && isReflected(node)) uses.clear();
    if (ts.isPropertyAccessExpression(node)) note(node.name, isOurThis && isThis(node.expression));
    if (ts.isPropertyDeclaration(node)) note(node.name, node.parent === built);
    if (ts.isBindingElement(node) && ts.isObjectBindingPattern(node.parent)) {
      note(node.propertyName ?? node.name, isOurThis && isThis(node.parent.parent.initializer));
    }
    const rebinds =
      node.parent !== built && (ts.isClassElement(node) || (ts.isFunctionLike(node) && !ts.isArrowFunction(node)));
    ts.forEachChild(node, (child) => void visit(child, isOurThis && !rebinds));
  };
  visit(built, true);
  return uses;
}

/** `built` is what TypeScript made of `source`. */
export function shortenFields(source, built) {
  const declared = new Map(
    baseClasses(parse("source.ts", source)).map((node) => [node.name.text, privateFields(node)]),
  );
  const edits = baseClasses(parse("built.js", built)).flatMap((node) =>
    [...usesOf(node, declared.get(node.name.text) ?? []).values()].slice(0, LETTERS.length).flatMap((names, index) =>
      names.map((name) => {
        const isShorthand = ts.isBindingElement(name.parent) && !name.parent.propertyName;
        return {
          start: name.getStart(),
          end: name.end,
          text: `$${LETTERS[index]}${isShorthand ? `: ${name.text}` : ""}`,
        };
      }),
    ),
  );
  return edits
    .sort((a, b) => b.start - a.start)
    .reduce((text, edit) => text.slice(0, edit.start) + edit.text + text.slice(edit.end), built);
}
