/** The line of a dialog that says where results go, and lets the user change that. */

/** @import { Shelf } from "./api.js" */
import { ask } from "./api.js";
import { byId } from "./dom.js";
import { pick } from "./picker.js";
import { remember } from "./start.js";

/** @param {"batch" | "export"} dialog */
export async function showOutput(dialog) {
  /** @type {Shelf} */
  const shelf = await ask("api/shelf");
  const { chooses, edition, output } = shelf;
  if (chooses) remember(shelf);
  Object.assign(byId(`${dialog}-folder`), { textContent: output.name, title: output.path });
  byId(`${dialog}-change`).hidden = !chooses;
  byId(`${dialog}-change`).onclick = async () => {
    const path = await pick("Where should the results go?", "output", output.path);
    if (!path) return;
    await ask("api/shelf/output", { edition, path });
    // What was agreed to for the old folder does not hold for this one.
    byId(`${dialog}-form`).dispatchEvent(new Event("input"));
    await showOutput(dialog);
  };
}
