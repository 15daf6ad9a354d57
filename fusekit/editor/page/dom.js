/** Finding and making elements. Text from files only ever becomes text nodes. */

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
export function find(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`The page lacks its #${id}.`);
  return element;
}

/** @param {string} id */
export const byId = (id) => find(id, HTMLElement);

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {NoInfer<Partial<HTMLElementTagNameMap[K]>>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[K]}
 */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** @param {HTMLCanvasElement} canvas */
export function contextOf(canvas) {
  const wide = matchMedia("(color-gamut: p3)").matches;
  const context = canvas.getContext("2d", { colorSpace: wide ? "display-p3" : "srgb" });
  if (!context) throw new Error("This browser cannot draw the picture.");
  return context;
}

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} value @param {number} low @param {number} high */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** @param {number} milliseconds */
export const pause = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

/** @type {WeakMap<Element, string>} What each child was made from. */
const sources = new WeakMap();

/**
 * A child for each item. Those whose item is the same stay, and so keep the focus and a click.
 * @template T
 * @param {HTMLElement} parent @param {T[]} items @param {(item: T) => HTMLElement} made
 */
export function showChildren(parent, items, made) {
  for (const [at, item] of items.entries()) {
    const [old, source] = [parent.children[at], JSON.stringify(item)];
    if (old && sources.get(old) === source) continue;
    const child = made(item);
    sources.set(child, source);
    if (old) old.replaceWith(child);
    else parent.append(child);
  }
  while (parent.children.length > items.length) parent.lastElementChild?.remove();
}
