import type { InputClass } from "../../colyseus/predict-inputs.js";
import { describeField } from "../../colyseus/schema.js";
import type { GameInput, NetcodeDefinition } from "../../definition/definition.js";
import type { InputCodec, InputWords } from "../../wire/input-codec.js";
import type { InputField } from "../../wire/input-field.js";

type Values = Record<string, unknown>;
type WireType = "boolean" | "uint8" | "int32" | "float64";

const isAngle = ({ description }: InputField) => description === "angle" || description === "degrees";
const isAnalogue = (field: InputField) => isAngle(field) || /^(axis$|range )/.test(field.description);
const isChoice = ({ description }: InputField) => description.startsWith("[[");

function wireType(field: InputField): WireType {
  if (field.button) return "boolean";
  if (isChoice(field)) return "uint8";
  const fits = (code: number) => field.decode(code) === ((field.decode(code) as number) | 0);
  // A client predicts with the number that it set, so a narrower float would be a correction.
  return field.description.startsWith("integer ") && fits(0) && fits(field.maxCode) ? "int32" : "float64";
}

/** A choice is sent as its index. */
type SentInput<Input> = { -readonly [Name in keyof Input]: Input[Name] extends boolean ? boolean : number };

/** The two exports of `@colyseus/schema` 5 that declare a class. */
interface SchemaModule {
  schema(fields: never, name: string): unknown;
  readonly t: Record<WireType, () => { default(value: never): unknown }>;
}

/** The definition's input as a Schema class, for clients of 0.18's own netcode. */
export function inputSchema<Game extends NetcodeDefinition>(
  game: Game,
  module: SchemaModule,
): new () => SentInput<GameInput<Game>> {
  if (!game?.codec) throw new Error("inputSchema: the first argument must be a definition that has an input.");
  if (!module?.schema || !module.t) {
    throw new Error("inputSchema: the second argument must be { schema, t }, from @colyseus/schema 5 or later.");
  }
  const fields = game.codec.places.map(({ name, field }) => {
    const initial = isChoice(field) ? field.initial : field.decode(field.initial);
    return [name, module.t[wireType(field)]().default(initial as never)];
  });
  return module.schema(Object.fromEntries(fields) as never, "Input") as never;
}

const warnedOf = new WeakSet<InputClass>();

/** A class of the game's own may lack fields, which then stay neutral. One that shares none is a mistake. */
export function checkInputClass({ codec }: NetcodeDefinition, Input: InputClass): void {
  const names = codec?.places.map(({ name }) => name) ?? [];
  const lacking = names.filter((name) => !describeField(Input, [name]));
  if (lacking.length === names.length) {
    throw new Error(
      `withNetcode: otherClients.input has none of the definition's input fields (${names.join(", ") || "it has none"}).`,
    );
  }
  if (lacking.length === 0 || warnedOf.has(Input)) return;
  warnedOf.add(Input);
  console.warn(
    `colyseus-netcode: otherClients.input lacks ${lacking.join(", ")}, which will stay neutral for 0.18's clients. ` +
      "Fields are matched by name, so give the definition's input the names that the class has.",
  );
}

/**
 * A decoded Schema input, held to the definition's limits. Sticks and aims that are within them are not rounded in
 * `values`, since the client has predicted with them as they are.
 */
export function readInput(
  codec: InputCodec<unknown>,
  sent: Values,
  previous: InputWords,
  onInvalid: () => void,
): { words: InputWords; values: Values } {
  const given: Values = {};
  for (const { name, field } of codec.places) {
    const value = sent[name];
    given[name] = isChoice(field) && Number.isInteger(value) ? choiceAt(field, value as number) : value;
  }
  const words = codec.quantise(given, previous, onInvalid);
  const values = codec.decode(words) as Values;
  for (const { name, field } of codec.places) {
    const value = given[name];
    if (typeof value === "number" && isAnalogue(field) && isWithin(field, value)) values[name] = value;
  }
  return { words, values };
}

/** NaN, which no choice has, for an index past the list. */
const choiceAt = (field: InputField, index: number) =>
  index >= 0 && index <= field.maxCode ? field.decode(index) : Number.NaN;

function isWithin(field: InputField, value: number): boolean {
  if (!isAngle(field)) return value >= (field.decode(0) as number) && value <= (field.decode(field.maxCode) as number);
  return field.description === "degrees" ? value >= 0 && value < 360 : Math.abs(value) <= Math.PI;
}
