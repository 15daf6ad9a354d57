/** The dialog in which a folder or a picture is chosen. */

/** @import { Entry } from "./api.js" */
import { ask } from "./api.js";
import { byId, counted, find, make } from "./dom.js";
import { textOf } from "./messages.js";

const dialog = find("picker", HTMLDialogElement);
const typed = find("picker-typed", HTMLInputElement);
const go = find("picker-go", HTMLButtonElement);

/**
 * @param {string} title
 * @param {"folder" | "output" | "picture"} wanted An output folder need not exist yet.
 * @param {string} [start]
 * @returns {Promise<string | null>} Its path.
 */
export async function pick(title, wanted, start) {
  /** @type {{cards: Entry[], others: Entry[]}} */
  const { cards, others } = await ask("api/places");
  const places = [...cards, ...others];
  const name = find("picker-name", HTMLInputElement);
  let [current, latest] = ["", ""];

  /** @param {Entry} entry @param {(path: string) => unknown} act */
  const button = ({ name, path }, act, className = "quiet") =>
    make("button", { type: "button", className, onclick: () => act(path) }, name);

  /** Tell whether it could be opened. @param {string} path */
  async function enter(path) {
    latest = path;
    try {
      /** @type {{trail: Entry[], folders: Entry[], pictures: Entry[]}} */
      const { trail, folders, pictures } = await ask("api/folders", { path });
      if (path !== latest) return true;
      const here = trail[trail.length - 1];
      const files = wanted === "picture" ? pictures : [];
      current = here.path;
      byId("picker-trail").replaceChildren(...trail.map((step) => button(step, enter)));
      byId("picker-entries").replaceChildren(
        ...folders.map((folder) => button(folder, enter, "quiet folder")),
        ...files.map((file) => button(file, (path) => dialog.close(path))),
      );
      byId("picker-entries").scrollTop = 0;
      tell(`${counted(folders.length, "folder")} and ${counted(pictures.length, "picture")}`);
      go.title = here.name;
      return true;
    } catch (error) {
      tell(textOf(error), "warning");
      return false;
    }
  }

  byId("picker-title").textContent = title;
  byId("picker-places").replaceChildren(...places.map((place) => button(place, enter)));
  Object.assign(name, { hidden: wanted !== "output", value: "" });
  typed.value = "";
  go.hidden = wanted === "picture";
  // Explorer puts quotes round a path that it copies.
  const pasted = () => typed.value.trim().replace(/^"(.*)"$/, "$1");
  const follow = async () => {
    const found = await enter(pasted());
    if (found) typed.value = "";
    return found;
  };
  find("picker-form", HTMLFormElement).onsubmit = async (event) => {
    event.preventDefault();
    const entering = document.activeElement === typed;
    if ((pasted() && !(await follow())) || entering || go.hidden || !current) return;
    dialog.close(name.value.trim() ? `${current}/${name.value.trim()}` : current);
  };
  byId("picker-cancel").onclick = () => dialog.close();
  if (!(start && (await enter(start)))) await enter(places[0].path);
  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((closed) => dialog.addEventListener("close", closed, { once: true }));
  return dialog.returnValue || null;
}

/** @param {string} textContent */
function tell(textContent, className = "faint") {
  Object.assign(byId("picker-message"), { textContent, className });
}
