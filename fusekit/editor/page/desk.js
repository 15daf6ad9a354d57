/** What the user has chosen on a fused stack, and what they can do with it. */

/** @import { Brush, Change, Doubt, Fused, Point, Stroke } from "./api.js" */
/** @import { Connection } from "./connection.js" */
import { ask } from "./api.js";
import { clamp } from "./dom.js";
import { toast } from "./messages.js";
import { Tiles } from "./tiles.js";
import { View } from "./view.js";

export const [MIN_RADIUS, MAX_RADIUS] = [1, 1000];
// A place to check fills this share of a pane.
const DOUBT_SHARE = 0.4;

/**
 * @typedef {object} Draft A stroke that the result's tiles do not show yet.
 * @property {Brush} brush
 * @property {[number, number]} frames
 * @property {string} layer
 * @property {number} radius
 * @property {Point[]} points
 * @property {boolean} answered
 */

export class Desk {
  /** @type {Brush | "hand"} */
  tool = "snap";
  /** The source runs from `anchor` to `current`, which are places in the strip. */
  anchor = 0;
  current = 0;
  before = false;
  /** @type {"labels" | "depth" | null} */
  overlay = null;
  alone = false;
  panel = true;
  /** Whether the sliders for it are shown. */
  brightness = false;
  /** @type {number[]} By how much each channel is brightened. */
  gains = [];
  /** Whether the space bar is down, or the picture is being dragged. */
  grabbing = false;
  /** @type {Point | null} In a pane. */
  pointer = null;
  /** @type {Doubt | null} */
  doubt = null;
  /** @type {Draft[]} */
  drafts = [];
  /** @type {Draft | null} The one that is being drawn. */
  painting = null;

  /** @param {Connection} connection @param {Fused} state @param {() => void} redraw */
  constructor(connection, state, redraw) {
    this.connection = connection;
    this.state = state;
    this.redraw = redraw;
    this.view = new View(state);
    this.tiles = new Tiles(connection.path, state, redraw);
    this.radius = Math.max(Math.round(Math.max(state.width, state.height) / 80), 8);
    this.brighten(state.channels.map(({ gain }) => gain));
  }

  /** @param {Fused} state */
  adopt(state) {
    if (state.fusion !== this.state.fusion) {
      this.tiles.close();
      this.tiles = new Tiles(this.connection.path, state, this.redraw);
      this.tiles.brighten(this.gains);
      this.doubt = null;
    }
    this.state = this.tiles.state = state;
  }

  /** @param {number[]} gains */
  brighten(gains) {
    this.gains = gains;
    this.tiles.brighten(gains);
  }

  /** The strokes as the user has left them, saved or not. */
  get keys() {
    return this.connection.outbox.after(this.state.keys);
  }

  get moving() {
    return this.grabbing || this.tool === "hand";
  }

  /** The frames from one end of the source to the other. */
  get chosen() {
    const ends = [this.anchor, this.current];
    return this.state.frames.slice(Math.min(...ends), Math.max(...ends) + 1);
  }

  /** The numbers of the first and last of those that are not left out, if there are any.
   * @returns {[number, number] | null}
   */
  get source() {
    const used = this.chosen.filter((frame) => frame.colour);
    return used.length ? [used[0].number, used[used.length - 1].number] : null;
  }

  get sourceLayer() {
    const { number } = this.state.frames[this.current];
    const [first, last] = this.source ?? [number, number];
    return first === last ? `${first}` : `${first}-${last}`;
  }

  /** @param {number} number */
  placeOf(number) {
    return this.state.frames.findIndex((frame) => frame.number === number);
  }

  /** @param {number} place @param {boolean} [extend] */
  choose(place, extend = false) {
    this.current = clamp(place, 0, this.state.frames.length - 1);
    if (!extend) this.anchor = this.current;
  }

  async chooseSharpest() {
    const { view } = this;
    const point = this.pointer ? view.toPicture(this.pointer) : [view.x, view.y];
    const [x, y] = point.map((value) => Math.max(Math.floor(value), 0));
    const radius = Math.round(this.radius);
    const { frame } = await ask(`${this.connection.path}/sharpest/${x}/${y}/${radius}`);
    this.choose(this.placeOf(frame));
    this.redraw();
  }

  /** @param {number} radius */
  resizeBrush(radius) {
    this.radius = clamp(radius, MIN_RADIUS, MAX_RADIUS);
  }

  /** Go to a place to check, with the frame that it comes from. @param {number} rank */
  visit(rank) {
    const { doubts } = this.state;
    this.doubt = doubts.at(rank % doubts.length) ?? null;
    if (!this.doubt) return;
    const { x, y, side, frame } = this.doubt;
    const { width, height } = this.view.pane;
    const filling = (DOUBT_SHARE * Math.min(width, height)) / side;
    this.view.show(x, y, Math.max(2 ** Math.round(Math.log2(filling)), 1));
    this.choose(this.placeOf(frame));
  }

  /** Show the rival of the place that is being checked as the source, or its frame again. */
  flip() {
    if (!this.doubt) this.visit(0);
    if (!this.doubt) return;
    const { frame, rival } = this.doubt;
    this.choose(this.placeOf(this.sourceLayer === `${rival}` ? frame : rival));
  }

  /** The rank of the place that is being checked, or -1. */
  get visited() {
    return this.state.doubts.findIndex(({ x, y }) => x === this.doubt?.x && y === this.doubt?.y);
  }

  /** @param {Brush} brush @param {Point} point In a pane. */
  beginStroke(brush, point) {
    const frames = this.source;
    if (!frames && brush !== "erase") {
      toast("This frame is left out. Bring it back to paint from it.");
      return;
    }
    this.before = false;
    /** @type {Draft} */
    const draft = {
      brush,
      frames: frames ?? [0, 0],
      layer: brush === "erase" ? "before" : this.sourceLayer,
      radius: Math.round(10 * this.radius) / 10,
      points: [this.view.toPicture(point)],
      answered: false,
    };
    this.drafts.push(draft);
    this.painting = draft;
  }

  async finishStroke() {
    const draft = this.painting;
    if (!draft) return;
    this.painting = null;
    const { brush, frames, radius } = draft;
    // The engine counts from the centre of the first pixel.
    const stored = (/** @type {number} */ value) => Math.round(10 * (value - 0.5)) / 10;
    const points = draft.points.map(([x, y]) => /** @type {Point} */ ([stored(x), stored(y)]));
    const stroke = { brush, radius, points, ...(brush !== "erase" && { frames }) };
    const { missed } = await this.change({ action: "strokes", stroke });
    if (missed) toast("Nothing was painted, as the source does not reach there.");
    draft.answered = true;
    this.redraw();
  }

  /** A stroke that is being drawn is the latest, so that one goes. */
  undo() {
    return this.painting ? this.cancelStroke() : this.retrace("undo");
  }

  cancelStroke() {
    this.drafts = this.drafts.filter((draft) => draft !== this.painting);
    this.painting = null;
  }

  /** Undo or redo a stroke, and see to it that the user notices. @param {"undo" | "redo"} action */
  async retrace(action) {
    const target = this.keys[action === "undo" ? "strokes" : "undone"].at(-1);
    if (!target) return;
    const { stroke, waits_for } = await this.change({ action, target });
    if (!stroke) return;
    const done = action === "undo" ? "Undid" : "Redid";
    this.before = false;
    if (waits_for) {
      toast(`${done} a stroke from ${waits_for}, which is left out, so the picture is the same.`);
    } else if (!this.#shows(stroke)) {
      const [x, y] = stroke.points[stroke.points.length >> 1];
      // The picture must not move under a brush.
      if (!this.painting) this.view.show(x, y, this.view.zoom);
      toast(`${done} a stroke that was out of view.`);
    }
    this.redraw();
  }

  /** @param {Change} change */
  change(change) {
    return this.connection.change(this.state.identity, change);
  }

  /** @param {Stroke} stroke */
  #shows({ points }) {
    const { left, top, right, bottom } = this.view.visible;
    return points.some(([x, y]) => left <= x && x <= right && top <= y && y <= bottom);
  }
}
