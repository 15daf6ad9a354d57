/** Loading, keeping and drawing the tiles of any layer. */

/** @import { Fused, Region } from "./api.js" */
/** @import { View } from "./view.js" */
import { request, Unavailable } from "./api.js";
import { complain } from "./messages.js";

// A tile takes up to 1 MB.
const MAX_KEPT = 320;
// Browsers open six connections to a server, and strokes must not wait for one.
const MAX_LOADING = 4;
// The layers that strokes change.
const PAINTED = ["result", "labels", "depth"];
// The layers whose colours stand for frames.
const MAPS = ["labels", "depth"];

/**
 * @typedef {Region & {layer: string, key: string}} Place
 * @typedef {{place: Place, bitmap: ImageBitmap | null, revision: number, light: string}} Tile
 *   The bitmap is null if it failed.
 */

export class Tiles {
  /** @type {Map<string, Tile>} From the least recently drawn. */
  #kept = new Map();
  /** @type {Map<string, Place>} */
  #loading = new Map();
  /** @type {Place[]} */
  #wanted = [];
  /** What follows the name of a layer that is brightened. */
  light = "";

  /** @param {string} path @param {Fused} state @param {() => void} loaded */
  constructor(path, state, loaded) {
    this.path = path;
    this.state = state;
    this.loaded = loaded;
  }

  /** The tiles that are there stand in until the new ones come. @param {number[]} gains */
  brighten(gains) {
    const factors = gains.map((gain) => `*${gain.toFixed(3)}`);
    this.light = gains.every((gain) => gain === 1) ? "" : factors.join("");
  }

  /** The scale at which the picture's longer side is at most this. @param {number} side */
  scaleWithin(side) {
    const longer = Math.max(this.state.width, this.state.height);
    return 2 ** Math.max(Math.ceil(Math.log2(longer / side)), 0);
  }

  /** Forget what was wanted, so that a frame which the user has passed is not loaded. */
  begin() {
    this.#wanted = [];
  }

  /** Ask for all that a view shows of a layer, and tell if it is there and up to date.
   * @param {string} layer @param {View} view
   */
  want(layer, view) {
    const missing = this.#places(layer, scaleFor(view), view.visible).filter((place) => {
      return !this.#isFresh(this.#kept.get(place.key));
    });
    this.#wanted.push(...missing);
    this.#load();
    return missing.length === 0;
  }

  /** Draw what there is of a layer. Coarser tiles stand in for those that are yet to come.
   * @param {CanvasRenderingContext2D} context @param {string} layer @param {View} view
   */
  draw(context, layer, view) {
    context.imageSmoothingEnabled = view.zoom < 2;
    context.imageSmoothingQuality = "high";
    const finest = scaleFor(view);
    const coarsest = Math.max(this.scaleWithin(this.state.tile), finest);
    for (const place of this.#places(layer, finest, view.visible)) {
      for (let scale = finest; scale <= coarsest; scale *= 2) {
        const [holder] = this.#places(layer, scale, place);
        const tile = holder && this.#kept.get(holder.key);
        if (!tile?.bitmap) continue;
        this.#kept.delete(holder.key);
        this.#kept.set(holder.key, tile);
        const [left, top] = view.toPane([place.left, place.top]).map(Math.round);
        const [right, bottom] = view.toPane([place.right, place.bottom]).map(Math.round);
        context.drawImage(
          tile.bitmap,
          (place.left - holder.left) / scale,
          (place.top - holder.top) / scale,
          (place.right - place.left) / scale,
          (place.bottom - place.top) / scale,
          left,
          top,
          right - left,
          bottom - top,
        );
        break;
      }
    }
  }

  close() {
    for (const tile of this.#kept.values()) tile.bitmap?.close();
    this.#kept.clear();
    this.begin();
  }

  /** @param {string} layer @param {number} scale @param {Region} region @returns {Place[]} */
  #places(layer, scale, region) {
    const side = this.state.tile * scale;
    // A scale drops the pixels that fill no whole cell.
    const [width, height] = [this.state.width, this.state.height].map(
      (length) => Math.max(Math.floor(length / scale), 1) * scale,
    );
    const first = (/** @type {number} */ edge) => Math.max(Math.floor(edge / side), 0) * side;
    const places = [];
    for (let top = first(region.top); top < Math.min(region.bottom, height); top += side) {
      for (let left = first(region.left); left < Math.min(region.right, width); left += side) {
        const [right, bottom] = [Math.min(left + side, width), Math.min(top + side, height)];
        const key = `${layer}/${scale}/${left / side}/${top / side}`;
        places.push({ layer, key, left, top, right, bottom });
      }
    }
    return places;
  }

  /** @param {Tile | undefined} tile */
  #isFresh(tile) {
    if (!tile) return false;
    const { place } = tile;
    if (tile.light !== this.light && !MAPS.includes(place.layer)) return false;
    const { revision, changes } = this.state;
    const behind = revision - tile.revision;
    if (behind <= 0 || !PAINTED.includes(place.layer)) return true;
    if (behind > changes.length || changes.slice(-behind).some((c) => overlap(c, place))) {
      return false;
    }
    tile.revision = revision;
    return true;
  }

  #load() {
    while (this.#loading.size < MAX_LOADING) {
      const place = this.#wanted.shift();
      if (!place) return;
      // A slow layer gets one connection, so that the others go on loading.
      const waits = isSlow(place) && [...this.#loading.values()].some(isSlow);
      if (!waits && !this.#loading.has(place.key)) this.#fetch(place);
    }
  }

  /** @param {Place} place */
  async #fetch(place) {
    /** @type {Tile} */
    const tile = { place, bitmap: null, revision: this.state.revision, light: this.light };
    this.#loading.set(place.key, place);
    try {
      const name = place.key.replace("/", `${tile.light}/`);
      const response = await request(`${this.path}/tiles/${name}`);
      tile.bitmap = await createImageBitmap(await response.blob());
    } catch (error) {
      // The next state from the server brings another try.
      if (error instanceof Unavailable) return;
      complain(error);
    } finally {
      this.#loading.delete(place.key);
    }
    this.#kept.get(place.key)?.bitmap?.close();
    this.#kept.delete(place.key);
    this.#kept.set(place.key, tile);
    for (const [key, old] of this.#kept) {
      if (this.#kept.size <= MAX_KEPT) break;
      old.bitmap?.close();
      this.#kept.delete(key);
    }
    this.#load();
    this.loaded();
  }
}

/** The coarsest scale that has a pixel for each of the screen. @param {View} view */
const scaleFor = (view) => 2 ** Math.max(Math.floor(-Math.log2(view.zoom)), 0);

/** Depth and ranges are computed on demand. @param {Place} place */
const isSlow = ({ layer }) => layer === "depth" || layer.includes("-");

/** @param {Region} a @param {Region} b */
const overlap = (a, b) =>
  a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
