import { byId } from "./dom.js";

/** Wires a checkbox of the panel, with a key so that it works under pointer lock. */
export function addSwitch(id: string, code: string, set: (isOn: boolean) => void): void {
  const checkbox = byId(id, HTMLInputElement);
  // Some browsers keep the last state across a reload.
  checkbox.checked = checkbox.defaultChecked;
  checkbox.onchange = () => set(checkbox.checked);
  addEventListener("keydown", (event) => {
    if (event.code === code && !(event.repeat || event.ctrlKey || event.metaKey)) checkbox.click();
  });
}
