import type { StandardSchemaV1 } from "@standard-schema/spec";
import { type AnyMessages, definerOf, schemaOf } from "./messages.js";

/** Runs a message's schema, if it has one. `caller` is for the error that an asynchronous schema gets. */
export function validate(
  caller: string,
  schema: StandardSchemaV1 | undefined,
  data: unknown,
): StandardSchemaV1.Result<unknown> {
  const result = schema?.["~standard"].validate(data) ?? { value: data };
  if (!(result instanceof Promise)) return result;
  // Left unhandled, its rejection would end the process.
  result.catch(() => {});
  throw new Error(`${caller}: the schema is asynchronous. Use one that is not.`);
}

const CALLS = { events: "emit", effects: "effect", commands: "command" };

/** The parsed data of a message that the game's own code made. Throws if it does not fit its declaration. */
export function parseOwn(messages: AnyMessages, kind: keyof typeof CALLS, name: string, data: unknown): unknown {
  const caller = `${CALLS[kind]}("${name}")`;
  const result = validate(caller, schemaOf(messages, kind, name), data);
  if (!result.issues) return (result as StandardSchemaV1.SuccessResult<unknown>).value;
  throw new Error(
    `${caller}: the data does not fit its schema in ${definerOf(kind)}. ${describeIssues(result.issues)}`,
  );
}

export function describeIssues(issues: readonly StandardSchemaV1.Issue[]): string {
  const problems = issues.map(({ path = [], message }) => {
    const keys = path.map((step) => String(typeof step === "object" ? step.key : step));
    return `${["data", ...keys].join(".")}: ${message}`;
  });
  return problems.join("; ");
}
