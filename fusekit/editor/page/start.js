/** The start page: cards, the folders of earlier days, and any other folder. */

/** @import { Entry, Shelf } from "./api.js" */
import { ask } from "./api.js";
import { byId, make, pause, showChildren } from "./dom.js";
import { keep, kept } from "./kept.js";
import { complain } from "./messages.js";
import { pick } from "./picker.js";

const MAX_RECENT = 6;
const LOOKING_MILLISECONDS = 1500;

/** @returns {{folder: Entry, output: Entry}[]} The latest first. */
const recent = () => kept("localStorage", "recent") ?? [];

/** @param {Shelf} shelf */
export function remember({ folder, output }) {
  const others = recent().filter((each) => each.folder.path !== folder?.path);
  keep("localStorage", "recent", [{ folder, output }, ...others].slice(0, MAX_RECENT));
}

/** Its results go where they went the last time. @param {string | null} folder */
async function choose(folder) {
  if (!folder) return;
  const output = recent().find((each) => each.folder.path === folder)?.output.path;
  await ask("api/shelf/choose", { folder, last_output: output });
  location.assign("./");
}

/** @param {Entry} entry */
const row = ({ name, path }) =>
  make("button", { title: path, onclick: () => choose(path).catch(complain) }, name);

export async function showStart() {
  const folders = recent().map(({ folder }) => folder);
  byId("recent").replaceChildren(...folders.map(row));
  byId("recent-part").hidden = !folders.length;
  byId("browse").onclick = () => pick("Choose a folder", "folder").then(choose).catch(complain);
  for (;;) {
    /** @type {{cards: Entry[]}} */
    const { cards } = await ask("api/places");
    showChildren(byId("cards"), cards, row);
    byId("no-card").hidden = cards.length > 0;
    byId("start").hidden = false;
    await pause(LOOKING_MILLISECONDS);
  }
}
