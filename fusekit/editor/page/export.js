/** The export dialog. */

/** @import { Desk } from "./desk.js" */
import { byId, counted, find, make } from "./dom.js";
import { complain, describe, textOf, toast } from "./messages.js";
import { showOutput } from "./output.js";

const dialog = find("export", HTMLDialogElement);
const form = find("export-form", HTMLFormElement);
const stem = find("export-stem", HTMLInputElement);
const format = find("export-format", HTMLSelectElement);
const go = find("export-go", HTMLButtonElement);
const replace = find("export-replace", HTMLButtonElement);
const quality = find("export-quality", HTMLInputElement);
const stops = ["export-stop", "stop-export"].map(byId);
/** @type {Record<string, string>} */
const SPELLINGS = { ".jpeg": ".jpg", ".tiff": ".tif" };
// Replace does nothing for this long, so that a click that was meant for something else is lost.
const READING_MILLISECONDS = 800;
/** @type {string[]} The files that the user has just been asked about. */
let asked = [];
let arming = 0;

/** @typedef {{name: string, changed: boolean}} Existing */

/** @param {string} warning @param {Existing[]} [existing] */
function tell(warning, existing = []) {
  Object.assign(byId("export-message"), { textContent: warning, className: "warning" });
  byId("export-message").hidden = !warning;
  asked = existing.map(({ name }) => name);
  const rows = existing.map(({ name, changed }) =>
    make("li", {}, changed ? `${name}, which you may have edited` : name),
  );
  byId("export-existing").replaceChildren(...rows);
  Object.assign(replace, { hidden: !existing.length, disabled: true });
  clearTimeout(arming);
  arming = setTimeout(() => Object.assign(replace, { disabled: false }), READING_MILLISECONDS);
  Object.assign(go, { textContent: "Export", disabled: false });
  byId("export-cancel").textContent = "Cancel";
}

/** @param {Desk} desk */
export function openExport(desk) {
  if (!format.length) fill(desk);
  byId("export-size").textContent = `${desk.state.width} × ${desk.state.height} pixels`;
  showOutput("export").catch(complain);
  if (!go.disabled) tell("");
  dialog.showModal();
}

/** @param {Desk} desk */
function fill(desk) {
  const choices = desk.state.export;
  stem.value = choices.stem;
  byId("export-bits-option").hidden = !choices.eight_bit;
  for (const [suffix, name] of Object.entries(choices.formats)) {
    format.add(new Option(`${name} (${suffix})`, suffix, false, suffix === choices.suffix));
  }
  for (const { name, summary, ending } of choices.kinds) {
    const box = make("input", { type: "checkbox", name: "kind", value: name });
    const texts = [make("span", {}, summary), make("span", { className: "faint" }, ending)];
    byId("export-kinds").append(make("label", { className: "option" }, box, ...texts));
  }
  byId("export-cancel").onclick = () => dialog.close();
  for (const stop of stops) stop.onclick = () => desk.connection.stopExport().catch(complain);
  const follow = () => {
    format.value = typedFormat() ?? format.value;
    quality.disabled = byId("export-quality-option").hidden = format.value !== ".jpg";
  };
  format.oninput = () => {
    if (typedFormat()) stem.value = stem.value.replace(/\.\w+\s*$/, "");
  };
  form.oninput = () => {
    follow();
    if (!go.disabled) tell("");
  };
  follow();
  const attempt = (/** @type {string[]} */ agreed) =>
    write(desk, agreed).catch((error) => {
      tell(textOf(error));
      dialog.showModal();
    });
  replace.onclick = () => attempt(asked);
  form.onsubmit = (event) => {
    event.preventDefault();
    attempt([]);
  };
}

/** The format whose suffix the name was typed with, if there is one. */
function typedFormat() {
  const suffix =
    stem.value
      .trim()
      .toLowerCase()
      .match(/\.\w+$/)?.[0] ?? "";
  return [...format.options].find(({ value }) => value === (SPELLINGS[suffix] ?? suffix))?.value;
}

/** How far it has come, and the way to stop it. @param {Desk} desk */
export function showExport({ connection, state }) {
  for (const stop of stops) stop.hidden = !connection.exporting;
  const told = connection.exporting && state.progress;
  byId("export-progress").textContent = told ? describe(told) : "";
}

/** The settings for depth and 3D that are filled in. */
function shaping() {
  const area = byId("export-shaping");
  const fields = [...area.querySelectorAll("input"), ...area.querySelectorAll("select")];
  const given = fields.filter(({ value }) => value);
  return Object.fromEntries(
    given.map(({ name, type, value }) => [name, type === "number" ? Number(value) : value]),
  );
}

/** @param {Desk} desk @param {string[]} agreed The files that may be replaced. */
async function write(desk, agreed) {
  replace.hidden = true;
  Object.assign(go, { textContent: "Writing…", disabled: true });
  // The export goes on without the dialog.
  byId("export-cancel").textContent = "Hide";
  /** @type {{existing: Existing[], written: string[], notices: string[]}} */
  const { existing, written, notices } = await desk.connection.export({
    name: stem.value.trim() + (typedFormat() ? "" : format.value),
    quality: quality.disabled ? null : quality.valueAsNumber,
    kinds: new FormData(form).getAll("kind"),
    private_exif: find("export-private", HTMLInputElement).checked,
    bits: find("export-bits", HTMLInputElement).checked ? 16 : null,
    replace: agreed,
    ...shaping(),
  });
  if (existing.length) {
    const files = existing[1] ? `these ${counted(existing.length, "file")}` : existing[0].name;
    tell(`The folder already has ${files}. Choose another name, or replace:`, existing);
    dialog.showModal();
    // A second press of Enter must not destroy anything.
    byId("export-cancel").focus({ preventScroll: true });
    byId("export-message").scrollIntoView();
    return;
  }
  tell("");
  dialog.close();
  if (!written.length) return toast("The export was stopped, and nothing was written.");
  toast([`Wrote ${written.join(", ")}.`, ...notices].join("\n"), notices.length > 0);
}
