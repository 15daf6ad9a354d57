/** The strip of frames. */

/** @import { Desk } from "./desk.js" */
import { byId, make } from "./dom.js";
import { shortened } from "./names.js";
import { listenToWheel } from "./pointers.js";

const THUMBNAIL_SIDE = 256;
// As many letters as fit under a thumbnail.
const NAME_LENGTH = 12;
const REST_MILLISECONDS = 300;

/** @param {Desk} desk @param {number} number */
const thumbnail = ({ connection, tiles }, number) =>
  `${connection.path}/tiles/${number}${tiles.light}/${tiles.scaleWithin(THUMBNAIL_SIDE)}/0/0`;

export class Strip {
  #element = byId("strip");
  #fusion = "";
  #current = -1;
  #light = "";
  #resting = 0;

  /** @param {Desk} desk */
  constructor(desk) {
    listenToWheel(desk, this.#element, (event, notched) => {
      const sideways = !notched && Math.abs(event.deltaX) > Math.abs(event.deltaY);
      if (sideways) this.#element.scrollLeft += event.deltaX;
      return sideways;
    });
  }

  /** @param {Desk} desk */
  show(desk) {
    if (desk.state.fusion !== this.#fusion) this.#fill(desk);
    if (desk.tiles.light !== this.#light) this.#brighten(desk);
    const { chosen, current, overlay, state } = desk;
    for (const [place, button] of [...this.#element.children].entries()) {
      button.ariaPressed = String(chosen.includes(state.frames[place]));
    }
    this.#element.classList.toggle("coloured", Boolean(overlay));
    if (current !== this.#current)
      this.#element.children[current].scrollIntoView({ block: "nearest" });
    this.#current = current;
  }

  /** Once the slider rests, as there may be hundreds of frames. @param {Desk} desk */
  #brighten(desk) {
    this.#light = desk.tiles.light;
    clearTimeout(this.#resting);
    this.#resting = setTimeout(() => {
      for (const [place, image] of this.#element.querySelectorAll("img").entries()) {
        image.src = thumbnail(desk, desk.state.frames[place].number);
      }
    }, REST_MILLISECONDS);
  }

  /** @param {Desk} desk */
  #fill(desk) {
    this.#fusion = desk.state.fusion;
    this.#light = desk.tiles.light;
    const names = shortNames(desk.state.frames);
    const buttons = desk.state.frames.map(({ number, name, colour }, place) => {
      const src = thumbnail(desk, number);
      const swatch = make("span", { className: "swatch" });
      if (colour) swatch.style.background = `rgb(${colour.join(" ")})`;
      const onclick = (/** @type {MouseEvent} */ event) => {
        desk.choose(place, event.shiftKey);
        desk.redraw();
      };
      return make(
        "button",
        { className: colour ? "quiet" : "quiet out", title: name, onclick },
        make("img", { loading: "lazy", alt: "", src }),
        swatch,
        make("span", { className: "name" }, names[place]),
      );
    });
    this.#element.replaceChildren(...buttons);
  }
}

/** @param {{name: string}[]} frames */
export const shortNames = (frames) =>
  shortened(
    frames.map(({ name }) => name),
    NAME_LENGTH,
  );
