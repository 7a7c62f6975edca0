import type { StandardSchemaV1 } from "@standard-schema/spec";

/** Actions, events or effects by name: each a Standard Schema, such as zod's or valibot's, or `typed()`. */
export type MessageSchemas = Readonly<Record<string, StandardSchemaV1>>;

/** What a definition declares. A kind that it leaves out takes any name and any data. */
export interface Messages {
  readonly actions: MessageSchemas | undefined;
  readonly events: MessageSchemas | undefined;
  readonly effects: MessageSchemas | undefined;
}

/** The names of one kind of message. */
export type MessageName<Schemas> = [Schemas] extends [MessageSchemas] ? DeclaredName<Schemas> : string;

/** The names of a kind that is declared, and of one that is not. Each is `never` for the other. */
export type DeclaredName<Schemas> = keyof Declared<Schemas> & string;
export type FreeName<Schemas> = [Schemas] extends [MessageSchemas] ? never : string;

export type Schema<Output = unknown> = StandardSchemaV1<unknown, Output>;

/** What the sender gives. */
export type Sent<Schemas, Name> = Name extends keyof Declared<Schemas>
  ? Side<Declared<Schemas>[Name], "input">
  : unknown;

/** What the receiver gets, after the schema's defaults and transforms. */
export type Received<Schemas, Name> = Name extends keyof Declared<Schemas>
  ? Side<Declared<Schemas>[Name], "output">
  : unknown;

/** The type that a definition's `context` declares. */
export type ContextOf<Declaration> = Side<Declaration, "output">;

/** What a client gets of an event. The schema runs in the room, so its output then goes through JSON. */
export type Heard<Schemas, Name> = AsJson<Received<Schemas, Name>>;

type AsJson<Value> = Value extends string | number | boolean | null | undefined
  ? Value
  : Value extends { toJSON(): infer Json }
    ? Json
    : Value extends ReadonlyMap<unknown, unknown> | ReadonlySet<unknown>
      ? Record<never, never>
      : Value extends object
        ? { [Key in keyof Value]: AsJson<Value[Key]> }
        : Value;

/** The arguments after a message's name. The data may be left out only if its type allows that. */
export type DataThen<Data, Rest extends unknown[] = []> =
  IsOptional<Data> extends true ? [data?: Data, ...Rest] : [data: Data, ...Rest];

/** Without `strictNullChecks` every type takes `undefined`, so there it must be all that the type takes. */
type IsOptional<Data> = undefined extends (undefined extends string ? never : Data)
  ? true
  : unknown extends Data
    ? true
    : // biome-ignore lint/suspicious/noConfusingVoidType: it is what `typed()` gives.
      [Data] extends [void]
      ? true
      : false;

/** The arguments of a listener for any event. A test of the name narrows the data. */
export type NameAndData<Schemas> = {
  [Name in MessageName<Schemas>]: [name: Name, data: Heard<Schemas, Name>];
}[MessageName<Schemas>];

/** `Base` for each effect. A client runs no schema, so the data is just what `step` gave. */
export type EffectOf<Schemas, Base> = {
  [Name in MessageName<Schemas>]: Base & { readonly name: Name; readonly data: Sent<Schemas, Name> };
}[MessageName<Schemas>];

type Declared<Schemas> = [Schemas] extends [MessageSchemas] ? Schemas : unknown;
type Side<One, Which extends "input" | "output"> = One extends StandardSchemaV1
  ? NonNullable<One["~standard"]["types"]>[Which]
  : unknown;

/**
 * Declares a message by its type alone, so nothing checks its data. Use it for a shot, which the verdicts check, or
 * give `onAction` a schema that only the server imports. With no type, the message has no data.
 */
export function typed<Data = void>(): StandardSchemaV1<NoInfer<Data>> {
  return { "~standard": { version: 1, vendor: "colyseus-netcode", validate: (value) => ({ value: value as Data }) } };
}

export const isSchema = (value: unknown): value is StandardSchemaV1 =>
  !!(value as Partial<StandardSchemaV1> | undefined)?.["~standard"]?.validate;

/** Those of either kind of definition. */
export type AnyMessages = Partial<Messages> & { readonly commands?: MessageSchemas };

/** The schema of a message, unless its kind is not declared. Throws on a name that the declaration lacks. */
export function schemaOf(messages: AnyMessages, kind: keyof AnyMessages, name: string): StandardSchemaV1 | undefined {
  const schemas = messages[kind];
  if (!schemas || Object.hasOwn(schemas, name)) return schemas?.[name];
  throw new Error(
    `"${name}" is not among the ${kind} of ${definerOf(kind)}, which are: ${Object.keys(schemas).join(", ") || "none"}.`,
  );
}

export const definerOf = (kind: keyof AnyMessages) => (kind === "commands" ? "defineSimulation" : "defineNetcode");
