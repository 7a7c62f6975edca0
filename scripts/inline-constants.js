// Writes each module's numeric constants out where the built ES module uses them, with the name as a comment.
// Bundlers do so only in modules that import nothing, and a variable costs more to send than its number.
import ts from "typescript";

const isNumber = (node) =>
  ts.isNumericLiteral(node) ||
  (ts.isBinaryExpression(node) && ts.isNumericLiteral(node.left) && ts.isNumericLiteral(node.right));

/** Whether an identifier stands for a value, where any expression could. */
const isValue = (node) => node.parent.name !== node && node.parent.propertyName !== node;

/** Whether an identifier declares a variable, function or class. */
const declares = (node, parent = node.parent) =>
  parent.name === node &&
  (ts.isVariableDeclaration(parent) ||
    ts.isParameter(parent) ||
    ts.isBindingElement(parent) ||
    ts.isFunctionLike(parent) ||
    ts.isClassLike(parent));

export function inlineConstants(built) {
  const file = ts.createSourceFile("built.js", built, ts.ScriptTarget.Latest, true);
  const constants = new Map(
    file.statements
      .filter((node) => ts.isVariableStatement(node) && node.declarationList.flags & ts.NodeFlags.Const)
      .flatMap((node) => node.declarationList.declarations)
      .filter(({ name, initializer }) => ts.isIdentifier(name) && isNumber(initializer))
      .map((declaration) => [declaration.name.text, declaration]),
  );
  const uses = [];
  const visit = (node) => {
    if (ts.isIdentifier(node) && constants.has(node.text)) {
      if (isValue(node)) uses.push(node);
      // Another of the same name may hide it.
      else if (declares(node) && node.parent !== constants.get(node.text)) constants.delete(node.text);
    }
    ts.forEachChild(node, visit);
  };
  visit(file);
  return uses
    .filter(({ text }) => constants.has(text))
    .reduceRight((text, use) => {
      const value = constants.get(use.text).initializer.getText();
      return `${text.slice(0, use.getStart())}(${value} /* ${use.text} */)${text.slice(use.end)}`;
    }, built);
}
