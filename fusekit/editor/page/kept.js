/** Small things that the browser remembers. It may refuse to, which costs only comfort. */

/** @param {"localStorage" | "sessionStorage"} where @param {string} key @param {unknown} value */
export function keep(where, key, value) {
  try {
    window[where].setItem(key, JSON.stringify(value));
  } catch {
    // Storage may be full or forbidden.
  }
}

/** @param {"localStorage" | "sessionStorage"} where @param {string} key */
export function kept(where, key) {
  try {
    return JSON.parse(window[where].getItem(key) ?? "null");
  } catch {
    return null;
  }
}
