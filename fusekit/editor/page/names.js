/** Short labels that still tell long names apart. */

/**
 * Each name whole if all fit, and otherwise the part in which they differ.
 * @param {string[]} names @param {number} length
 */
export function shortened(names, length) {
  const distinct = (/** @type {string[]} */ labels) => new Set(labels).size === new Set(names).size;
  const stems = names.map((name) => name.replace(/\.[a-z]\w*$/i, ""));
  // A number stays whole, also where only its last digits differ.
  const words = stems.map((stem) => [...(stem.match(/\d+|\D/gu) ?? [])]);
  const shared = (/** @type {string[][]} */ lists) => {
    const at = lists[0].findIndex((word, at) => lists.some((list) => list[at] !== word));
    return at < 0 ? lists[0].length : at;
  };
  const ending = words.length > 1 ? shared(words.map((list) => list.toReversed())) : 0;
  const heads = words.map((list) => list.slice(0, list.length - ending).join(""));
  const middles = heads.map((head) => head.slice(words[0].slice(0, shared(words)).join("").length));
  const tail = (/** @type {string} */ text, room = length) =>
    text.length > room ? `…${text.slice(1 - room)}` : text;
  const start = (/** @type {string} */ text) =>
    text.length > length ? `${text.slice(0, length - 1)}…` : text;
  const candidates = [names, stems, heads.map((head) => tail(head)), middles.map(start)];
  const fits = (/** @type {string} */ label) => label && label.length <= length;
  return (
    candidates.find((labels) => labels.every(fits) && distinct(labels)) ??
    names.map((_, at) => `${at + 1}: ${tail(heads[at], length - 2 - `${at + 1}`.length)}`)
  );
}
