/** The element with an id, checked to be of the expected kind. */
export function byId<Kind extends HTMLElement>(id: string, kind: new () => Kind): Kind {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`The page has no ${kind.name} with the id "${id}".`);
  return found;
}

export const part = (id: string) => byId(id, HTMLElement);

/** A new element. Strings become text and never markup, so players' names are safe here. */
export function element(tag: string, className: string, ...children: (Node | string)[]): HTMLElement {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** Leaves the page alone unless the text differs, so it can be called at each render frame. */
export function setText(id: string, text: string | number): void {
  const target = part(id);
  if (target.textContent !== String(text)) target.textContent = String(text);
}

/** Shows a message over the whole game, such as a lost connection. With no text, it goes. */
export function showNotice(text: string): void {
  setText("notice", text);
  part("notice").hidden = !text;
}

/** Listens to either sync model's `status` event, and says so while the server is silent. */
export function showSilence(status: string, previous: string): void {
  if (status === "silent") showNotice("The server is not answering. Waiting for it…");
  else if (previous === "silent" && status !== "closed" && status !== "stopped") showNotice("");
}
