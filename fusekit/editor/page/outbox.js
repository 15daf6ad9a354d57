/**
 * The changes that no server has answered yet, in the order in which they were made.
 *
 * The browser stores them, so that they outlive a reload and a server that is killed. Every tab
 * sends all that it finds there, in order, and the server makes each change once.
 */

/** @import { Change, Keys } from "./api.js" */

/** @typedef {{key: string, time: number, change: Change}} Letter */

export class Outbox {
  /** @type {Letter[]} */
  letters = [];
  /** @type {Set<string>} The keys of all letters that it has held. */
  #known = new Set();
  /** @type {Set<string>} */
  #unstored = new Set();
  #latest = 0;

  /** @param {string} identity Of the picture that the user saw. @param {Change} change */
  add(identity, change) {
    const time = Math.max(Date.now(), this.#latest + 1);
    const letter = { key: `${identity}:${crypto.randomUUID()}`, time, change };
    this.#hold(letter);
    // After a gap, another tab would send the letters in the wrong order.
    if (this.#unstored.size || !store(letter)) this.#unstored.add(letter.key);
    return letter;
  }

  /** Take over what other tabs have stored for these pictures. @param {string[]} identities */
  collect(identities) {
    const found = stored(identities).filter(({ key }) => !this.#known.has(key));
    for (const letter of found.sort((a, b) => a.time - b.time)) this.#hold(letter);
  }

  /** @param {Letter} letter */
  remove(letter) {
    this.letters = this.letters.filter((each) => each !== letter);
    if (!this.#unstored.delete(letter.key)) localStorage.removeItem(letter.key);
  }

  /** The strokes as they will stand once all is sent. @param {Keys} keys @returns {Keys} */
  after(keys) {
    let [strokes, undone] = [[...keys.strokes], [...keys.undone]];
    for (const { key, change } of this.letters) {
      if (change.action === "strokes" && !strokes.includes(key) && !undone.includes(key)) {
        [strokes, undone] = [[...strokes, key], []];
      } else if (change.action === "undo" || change.action === "redo") {
        const [from, to] = change.action === "undo" ? [strokes, undone] : [undone, strokes];
        const place = from.indexOf(change.target);
        if (place >= 0) to.push(...from.splice(place, 1));
      }
    }
    return { strokes, undone };
  }

  /** @param {Letter} letter */
  #hold(letter) {
    this.letters.push(letter);
    this.#known.add(letter.key);
    this.#latest = Math.max(this.#latest, letter.time);
  }
}

/** Storage may be full or forbidden. @param {Letter} letter */
function store(letter) {
  try {
    localStorage.setItem(letter.key, JSON.stringify(letter));
    return true;
  } catch {
    return false;
  }
}

/** @param {string[]} identities @returns {Letter[]} */
function stored(identities) {
  try {
    return Object.entries(localStorage)
      .filter(([key]) => identities.includes(key.split(":")[0]))
      .map(([, text]) => JSON.parse(text));
  } catch {
    return [];
  }
}
