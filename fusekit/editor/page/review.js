/** The panel of notices, and of the places where fusekit is least sure. */

/** @import { File } from "./api.js" */
/** @import { Desk } from "./desk.js" */
import { ask } from "./api.js";
import { byId, contextOf, find, make } from "./dom.js";
import { offerDustMaps } from "./dust.js";
import { complain } from "./messages.js";
import { clear } from "./panes.js";
import { shortNames } from "./strip.js";
import { View } from "./view.js";

// As in the style sheet.
const THUMBNAIL_SIDE = 44;

/** @param {Desk} desk */
function offerBackgrounds(desk) {
  const { background, frames } = desk.state;
  const select = find("background", HTMLSelectElement);
  const names = shortNames(frames);
  const options = frames.flatMap(({ number, colour }, place) =>
    colour ? [new Option(`From ${names[place]}`, `${number}`)] : [],
  );
  select.replaceChildren(new Option("From all frames", ""), ...options);
  select.value = `${background ?? ""}`;
  select.onchange = async () => {
    select.blur();
    await desk.change({ action: "background", frame: select.value ? Number(select.value) : null });
    offerBackgrounds(desk);
  };
}

/** @param {Desk} desk */
async function offerWalls({ connection, state }) {
  /** @type {File[]} */
  const files = await ask(`${connection.path}/files`);
  const unused = files.filter(({ name }) => !state.frames.some((frame) => frame.name === name));
  const ended = (/** @type {unknown} */ error) => (error ? complain(error) : connection.open());
  // The frames of a multi-page file have other names than it has.
  await offerDustMaps("desk-dust", ended, unused.length < files.length ? unused : []);
}

export class Review {
  #fusion = "";
  #visited = -1;
  /** @type {{button: HTMLElement, context: CanvasRenderingContext2D, drawn: string}[]} */
  #places = [];

  /** @param {Desk} desk */
  show(desk) {
    if (desk.state.fusion !== this.#fusion) this.#fill(desk);
    byId("panel").hidden = !desk.panel;
    const { visited } = desk;
    for (const [rank, { button }] of this.#places.entries()) {
      button.ariaPressed = String(rank === visited);
    }
    if (visited !== this.#visited)
      this.#places[visited]?.button.scrollIntoView({ block: "nearest" });
    this.#visited = visited;
  }

  /** Draw the thumbnails that are out of date. @param {Desk} desk */
  draw({ state, tiles }) {
    const side = Math.round(THUMBNAIL_SIDE * devicePixelRatio);
    for (const [rank, place] of this.#places.entries()) {
      const version = state.revision + tiles.light;
      if (place.drawn === version) continue;
      const doubt = state.doubts[rank];
      const view = new View(state);
      view.resize(side, side);
      view.show(doubt.x, doubt.y, side / doubt.side);
      if (!tiles.want("result", view)) continue;
      clear(place.context, view.pane);
      tiles.draw(place.context, "result", view);
      place.drawn = version;
    }
  }

  /** @param {Desk} desk */
  #fill(desk) {
    const { fusion, notices, doubts, frames } = desk.state;
    this.#fusion = fusion;
    offerBackgrounds(desk);
    offerWalls(desk);
    const item = (/** @type {string} */ text, className = "") => make("li", { className }, text);
    const told = notices.map(({ text, warning }) => item(text, warning ? "warning" : ""));
    byId("notices").replaceChildren(...(told.length ? told : [item("Nothing to report.")]));
    const warnings = notices.filter(({ warning }) => warning).length;
    Object.assign(byId("warnings"), { textContent: warnings, hidden: !warnings });

    const names = shortNames(frames);
    const nameOf = (/** @type {number} */ number) => names[desk.placeOf(number)];
    this.#places = doubts.map(({ frame, rival, gap }, rank) => {
      const canvas = make("canvas", {});
      const onclick = () => {
        if (rank === desk.visited) desk.flip();
        else desk.visit(rank);
        desk.redraw();
      };
      const other = gap ? "Sharp in no frame" : `or ${nameOf(rival)}?`;
      const text = make(
        "div",
        {},
        make("span", { className: "name" }, `${gap ? "Gap after" : "From"} ${nameOf(frame)}`),
        make("span", { className: "name faint" }, other),
      );
      const button = make("button", { className: "quiet", onclick }, canvas, text);
      return { button, context: contextOf(canvas), drawn: "" };
    });
    const places = this.#places.map(({ button }) => make("li", {}, button));
    byId("doubts").replaceChildren(...(places.length ? places : [item("No place stands out.")]));
  }
}
