/** Keeps all that is on the screen in step with the desk. */

/** @import { Fused, Listed } from "./api.js" */
/** @import { Connection } from "./connection.js" */
import { Brightness } from "./brightness.js";
import { listenToCommands, showCommands } from "./commands.js";
import { Desk, MAX_RADIUS, MIN_RADIUS } from "./desk.js";
import { byId, counted, find } from "./dom.js";
import { showExport } from "./export.js";
import { keep, kept } from "./kept.js";
import { describe, toast } from "./messages.js";
import { shortened } from "./names.js";
import { Panes } from "./panes.js";
import { listenToPointers } from "./pointers.js";
import { Review } from "./review.js";
import { Strip, shortNames } from "./strip.js";

// As many letters as fit above a narrow pane.
const NAME_LENGTH = 22;
// The slider is logarithmic.
const RADIUS_RANGE = Math.log(MAX_RADIUS / MIN_RADIUS);

/** The place, the source and the brush stay for as long as the tab does, at every time point.
 * @param {Desk} desk @param {string} name
 */
function keepAcrossReloads(desk, name) {
  const { width, height, channels } = desk.state;
  const key = `desk:${[name, width, height, channels.length]}`;
  addEventListener("pagehide", () => {
    const { tool, radius, panel, alone, overlay, anchor, current, gains, view } = desk;
    const { x, y, zoom, fitted } = view;
    const choices = { tool, radius, panel, alone, overlay };
    keep("sessionStorage", key, [choices, { x, y, zoom, fitted }, anchor, current, gains]);
  });
  const [choices, place, anchor = 0, current = 0, gains] = kept("sessionStorage", key) ?? [];
  Object.assign(desk, choices);
  Object.assign(desk.view, place);
  desk.choose(anchor);
  desk.choose(current, true);
  if (gains) desk.brighten(gains);
}

/** Each time point has an address of its own. @param {Fused} state @param {Listed} stack */
function offerTimes({ time, times }, { number }) {
  const select = find("time", HTMLSelectElement);
  for (let each = 0; each < times; each++) select.add(new Option(`Time point ${each}`));
  Object.assign(select, { selectedIndex: time, hidden: times < 2 });
  select.onchange = () => location.replace(`?stack=${number}&time=${select.selectedIndex}`);
}

export class Workspace {
  #panes = new Panes();
  #review = new Review();
  #size = find("size", HTMLInputElement);
  #strip;
  #brightness;
  #names;
  #shortNames;
  #due = false;

  /** @param {Connection} connection @param {Fused} state @param {Listed} stack */
  constructor(connection, state, stack) {
    const desk = new Desk(connection, state, () => this.redraw());
    this.desk = desk;
    this.#names = shortened(
      state.frames.map(({ name }) => name),
      NAME_LENGTH,
    );
    this.#shortNames = shortNames(state.frames);
    this.#strip = new Strip(desk);
    this.#brightness = new Brightness(desk);
    byId("desk").hidden = false;
    listenToCommands(desk);
    for (const { canvas } of [this.#panes.source, this.#panes.result]) {
      listenToPointers(desk, canvas);
    }
    this.#size.oninput = () => {
      desk.resizeBrush(MIN_RADIUS * Math.exp(RADIUS_RANGE * this.#size.valueAsNumber));
      this.redraw();
    };
    byId("fuse-again").onclick = () => connection.open();
    byId("use-all").onclick = () =>
      desk.change({ action: "keep", frames: desk.state.frames.map(({ number }) => number) });
    keepAcrossReloads(desk, stack.name);
    offerTimes(state, stack);
    new ResizeObserver(() => this.redraw()).observe(this.#panes.result.canvas);
  }

  redraw() {
    if (this.#due) return;
    this.#due = true;
    byId("desk").ariaBusy = "true";
    requestAnimationFrame(() => {
      this.#due = false;
      this.#showControls();
      this.#draw();
    });
  }

  #draw() {
    const { desk } = this;
    const { connection, current, state, tiles, view } = desk;
    if (connection.state.status !== "ready") return;
    const { width, height } = this.#panes.result.canvas.getBoundingClientRect();
    const inPixels = (/** @type {number} */ side) =>
      Math.max(Math.round(side * devicePixelRatio), 1);
    view.resize(inPixels(width), inPixels(height));
    tiles.begin();
    const complete = this.#panes.draw(desk);
    if (complete) {
      const neighbours = [state.frames[current + 1], state.frames[current - 1]].filter(Boolean);
      for (const { number } of neighbours) tiles.want(`${number}`, view);
      if (desk.panel) this.#review.draw(desk);
    }
    byId("zoom").textContent = `${Math.round(100 * view.zoom)}%`;
    byId("desk").ariaBusy = String(!complete || connection.waiting > 0);
    this.#showStatus(complete);
  }

  #showControls() {
    const { desk } = this;
    const { chosen, current, radius, state } = desk;
    showCommands(desk);
    this.#strip.show(desk);
    this.#review.show(desk);
    this.#brightness.show(desk);
    showExport(desk);
    const fused = state.frames.filter((frame) => frame.colour).length;
    const all = fused === state.frames.length;
    byId("frames-used").textContent = all ? `All ${fused}` : `${fused} of ${state.frames.length}`;
    byId("use-all").hidden = all;
    if (state.news && byId("news").hidden) toast(state.news);
    byId("news").hidden = !state.news;
    byId("news-text").textContent = byId("news-text").title = state.news ?? "";
    byId("desk").classList.toggle("alone", desk.alone);
    byId("desk").classList.toggle("moving", desk.moving);
    this.#size.valueAsNumber = Math.log(radius / MIN_RADIUS) / RADIUS_RANGE;
    byId("diameter").textContent = `${Math.round(2 * radius)} px`;
    byId("result-name").textContent = desk.before ? "Before the strokes" : "Result";

    const { colour } = state.frames[current];
    const single = chosen.length === 1;
    const used = chosen.filter((frame) => frame.colour).length;
    const place = colour ? `${current + 1} of ${state.frames.length}` : "left out";
    const ends = [...new Set([chosen[0], chosen[chosen.length - 1]])];
    const labels = single ? this.#names : this.#shortNames;
    byId("source-name").textContent = ends
      .map((end) => labels[desk.placeOf(end.number)])
      .join(" to ");
    byId("source-name").title = ends.map((end) => end.name).join(" to ");
    byId("source-place").textContent = single ? place : `${counted(used, "frame")}, fused`;
    byId("leave-out").hidden = !single;
    byId("keep").hidden = single;
    const label = byId("leave-out").firstChild;
    if (label) label.textContent = colour ? "Leave out" : "Bring back";
  }

  /** @param {boolean} complete */
  #showStatus(complete) {
    const { connection, state } = this.desk;
    const { edits, progress, strokes, undone } = state;
    const file = edits.split(/[/\\]/).at(-1);
    let status = `${counted(strokes, "stroke")}, saved in ${file}`;
    if (!strokes && !undone) status = "Choose a source, and paint where the result should take it.";
    if (!complete || connection.waiting) status = progress ? describe(progress) : "Working…";
    if (byId("status").textContent !== status) byId("status").textContent = status;
    byId("status").title = edits;
  }
}
