/** Telling the user: a toast beside the work, and a curtain in front of it. */

/** @import { Progress } from "./api.js" */
import { byId, find } from "./dom.js";

const TOAST_MILLISECONDS = 6000;
let timer = 0;

byId("dismiss").onclick = () => {
  byId("toast").hidden = true;
};

/** @param {string} text @param {boolean} [warning] A warning stays until it is dismissed. */
export function toast(text, warning = false) {
  byId("toast-text").textContent = text;
  byId("toast-text").classList.toggle("warning", warning);
  byId("toast").hidden = false;
  clearTimeout(timer);
  if (!warning) timer = setTimeout(() => byId("dismiss").click(), TOAST_MILLISECONDS);
}

/** @param {Progress} progress */
export const describe = ({ step, done, total }) =>
  total ? `${step}: ${done} of ${total}` : `${step}…`;

/** @param {unknown} error */
export const textOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {unknown} error */
export const complain = (error) => toast(textOf(error), true);

/**
 * @typedef {object} Curtain
 * @property {string} title
 * @property {string} text
 * @property {number | null} [share] Of a step that is under way; null if that is unknown.
 * @property {() => void} [reopen]
 */

/** @param {Curtain | null} curtain */
export function showCurtain(curtain) {
  byId("curtain").hidden = !curtain;
  for (const page of document.querySelectorAll("main")) page.inert = Boolean(curtain);
  document.body.classList.toggle("ready", !curtain);
  if (!curtain) return;
  // Setting the same text again would drop the user's selection of it.
  for (const [id, text] of [
    ["curtain-title", curtain.title],
    ["curtain-text", curtain.text],
  ]) {
    if (byId(id).textContent !== text) byId(id).textContent = text;
  }
  const bar = find("progress", HTMLProgressElement);
  bar.hidden = curtain.share === undefined;
  if (typeof curtain.share === "number") bar.value = curtain.share;
  else bar.removeAttribute("value");
  byId("reopen").hidden = !curtain.reopen;
  byId("reopen").onclick = curtain.reopen ?? null;
}
