/**
 * A state whose units are hidden until shown, by `StateView` or by 0.15's filters.
 * `hides` is "collection", "fields" for x and y alone, or "child" for a nested position.
 */
export function defineFog(v, hides) {
  const filters = v.name === "0.15";
  const secret = (type, is) => (is && !filters ? { type, view: true } : type);
  const Place = v.defineSchema({ x: "number", y: "number" });
  const Unit = v.defineSchema({
    hp: "uint8",
    rank: "uint8",
    ...(hides === "child"
      ? { place: secret(Place, true) }
      : { x: secret("number", hides === "fields"), y: secret("number", hides === "fields") }),
  });
  const State = v.defineSchema({ units: { map: Unit, view: hides === "collection" && !filters } });

  const shown = new WeakMap();
  const shownTo = (client) => shown.get(client) ?? shown.set(client, new Set()).get(client);
  if (filters && hides === "collection") {
    v.schema.filterChildren((client, _id, unit) => shownTo(client).has(unit))(State.prototype, "units");
  } else if (filters) {
    for (const field of hides === "child" ? ["place"] : ["x", "y"]) {
      v.schema.filter(function (client) {
        return shownTo(client).has(this);
      })(Unit.prototype, field);
    }
  }

  const place = (unit) => (hides === "child" ? unit.place : unit);
  return {
    State,
    place,
    position: hides === "child" ? ["place.x", "place.y"] : ["x", "y"],
    unit(values) {
      const unit = new Unit();
      Object.assign(place(unit), values);
      return unit;
    },
    show(client, unit) {
      if (filters) shownTo(client).add(unit);
      else (client.view ??= new v.schema.StateView()).add(unit);
    },
    /** A reconnection brings a new client object. */
    carryOver(before, client) {
      if (filters) shown.set(client, shownTo(before));
      else client.view = before.view;
    },
    hide(client, unit) {
      if (filters) shownTo(client).delete(unit);
      else if (client.view?.has(unit)) client.view.remove(unit);
    },
  };
}
