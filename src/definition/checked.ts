// `defineNetcode` and `track` as all but a browser's production bundle have them: with their arguments checked.

import { checker, checkNames } from "../base/check.js";
import { checkInput } from "../wire/input-codec.js";
import { checkTrack, checkTrackSpec } from "./check-track.js";
import { defineNetcode as defineUnchecked } from "./definition.js";
import { isSchema, type Messages, schemaOf } from "./messages.js";
import { track as trackUnchecked } from "./track.js";
import type { LooseSpec } from "./tracked-type.js";

/** Tracks a map, array or set of entities in the room's state, or a single entity. */
export const track: typeof trackUnchecked = (select, spec) => (name, index, input) => {
  checkTrackSpec(name, select, spec as unknown as LooseSpec);
  const layout = trackUnchecked(select, spec as never)(name, index, input);
  checkTrack(layout);
  return layout as never;
};

/** Describes a game's inputs, entities and messages, once, for the server and the client. */
export const defineNetcode: typeof defineUnchecked = (spec) => {
  const { version, tickRate = 60, up = "y", interpolationDelayMs, actions, events, effects, step } = spec;
  const check = checker("defineNetcode");
  checkNames("defineNetcode", spec, {
    version: 0,
    tickRate: 0,
    up: 0,
    interpolationDelayMs: 0,
    input: 0,
    actions: 0,
    events: 0,
    effects: 0,
    context: 0,
    entities: 0,
    step: 0,
  });
  check(
    version === undefined || (typeof version === "string" && version !== ""),
    'version must be a string, such as "1"',
  );
  check(tickRate >= 1 && tickRate <= 240, "tickRate must be from 1 to 240");
  check(["x", "y", "z"].includes(up), 'up must be "x", "y" or "z"');
  check(
    (interpolationDelayMs ?? 0) >= 0 && (interpolationDelayMs ?? 0) <= 1000,
    "interpolationDelayMs must be from 0 to 1000",
  );
  const messages: Messages = { actions, events, effects };
  for (const [kind, schemas] of Object.entries(messages)) {
    for (const name in schemas) check(isSchema(schemas[name]), `${kind}.${name} must be a Standard Schema or typed()`);
  }
  for (const [name, entry] of Object.entries(spec.entities ?? {})) {
    check(typeof entry === "function", `entities.${name} must be made by track()`);
  }
  checkInput(spec.input ?? {});

  const game = defineUnchecked(spec);
  for (const name of game.predictedActions) schemaOf(messages, "actions", name);
  check(!step || (game.shares && typeof step === "function"), "step is a function, for types with predict.shared");
  for (const layout of game.layouts) {
    layout.check(!layout.spec.predict || !!game.codec, "predict needs an input in defineNetcode");
  }
  return game;
};
