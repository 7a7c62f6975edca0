import { element, part } from "./dom.js";

/** Fills a row of the panel with buttons. The first is chosen, unless the address names another, as in `?link=poor`. */
export function addChoices(id: string, names: string[], choose: (name: string) => void): void {
  const row = part(id);
  const wanted = new URLSearchParams(location.search).get(id) ?? "";
  for (const name of names) {
    const button = element("button", "", name);
    button.onclick = () => {
      for (const other of row.children) other.ariaPressed = String(other === button);
      choose(name);
    };
    row.append(button);
  }
  row.querySelectorAll("button")[Math.max(0, names.indexOf(wanted))].click();
}
