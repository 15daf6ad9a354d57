/** The sliders that brighten what is shown. Exports keep their values. */

/** @import { Desk } from "./desk.js" */
import { byId, make } from "./dom.js";

// The sliders are logarithmic, between these powers of two.
const [DARKEST, BRIGHTEST] = [-2, 10];

export class Brightness {
  #rows;

  /** @param {Desk} desk */
  constructor(desk) {
    const set = (/** @type {number[]} */ gains) => {
      desk.brighten(gains);
      desk.redraw();
    };
    this.#rows = desk.state.channels.map(({ name, colour }, channel) => {
      const slider = make("input", { type: "range", min: `${DARKEST}`, max: `${BRIGHTEST}` });
      Object.assign(slider, { step: "0.25", ariaLabel: name || "Brightness" });
      if (name) slider.style.accentColor = `rgb(${colour.join(" ")})`;
      slider.oninput = () => set(desk.gains.with(channel, 2 ** slider.valueAsNumber));
      const factor = make("output", {});
      const label = make("span", { className: "name", title: name }, name || "Brightness");
      byId("channels").append(make("label", {}, label, slider, factor));
      return { slider, factor };
    });
    byId("brightness-auto").onclick = () => set(desk.state.channels.map(({ auto }) => auto));
    byId("brightness-reset").onclick = () => set(desk.gains.map(() => 1));
  }

  /** @param {Desk} desk */
  show({ brightness, gains }) {
    byId("brightness").hidden = !brightness;
    for (const [channel, { slider, factor }] of this.#rows.entries()) {
      slider.valueAsNumber = Math.log2(gains[channel]);
      factor.value = `×${Number(gains[channel].toPrecision(2))}`;
    }
    const label = document.querySelector("[data-command=brightness]")?.firstChild;
    if (label)
      label.textContent = gains.every((gain) => gain === 1) ? "Brightness" : "Brightness •";
  }
}
