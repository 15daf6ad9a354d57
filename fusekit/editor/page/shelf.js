/** The list of a folder's stacks, and fusing them all. */

/** @import { File, Listed, Shelf } from "./api.js" */
import { ask } from "./api.js";
import { split, thumbnail } from "./dividing.js";
import { byId, counted, find, make, pause, showChildren } from "./dom.js";
import { offerDustMaps } from "./dust.js";
import { keep, kept } from "./kept.js";
import { complain, describe, textOf } from "./messages.js";
import { showOutput } from "./output.js";
import { remember } from "./start.js";

const BUSY_MILLISECONDS = 300;
const IDLE_MILLISECONDS = 1500;

const dialog = find("batch", HTMLDialogElement);
const format = find("batch-format", HTMLSelectElement);
const quality = find("batch-quality", HTMLInputElement);

/** @param {unknown} error */
const tell = (error) =>
  Object.assign(byId("batch-message"), { hidden: !error, textContent: error && textOf(error) });

/** @param {Listed} stack @param {boolean} fusing */
function facts({ files, edited, status }, fusing) {
  const done = { fused: "Fused", skipped: "Already fused", failed: "" };
  const stands = status ? done[status] : fusing && "Waiting";
  return [counted(files, "file"), edited && "Retouched", stands].filter(Boolean).join(" · ");
}

/** @param {Shelf} shelf */
function summary({ job, stacks }) {
  const count = (/** @type {string} */ wanted) =>
    stacks.filter(({ status }) => status === wanted).length;
  if (!job || job.status === "failed") return job?.error ?? "";
  if (job.kind === "finding") {
    if (job.status === "running") return job.progress ? describe(job.progress) : "Finding stacks…";
    return job.status === "stopped" ? "The search was stopped." : "";
  }
  const finished = `${count("fused") + count("skipped")} of ${counted(stacks.length, "stack")}`;
  const failed = count("failed") ? ` ${count("failed")} failed.` : "";
  if (job.status === "running") return `Fusing… ${finished} done.${failed}`;
  return `${job.status === "stopped" ? "Stopped. " : ""}${finished} fused.${failed}`;
}

export class ShelfView {
  /** @type {Map<string, HTMLElement>} A cover is loaded once. */
  #covers = new Map();
  /** Counts requests, so that a late answer does not replace a newer one. */
  #asked = 0;
  /** @type {Set<number>} The stacks that are ticked, and the files that are in none. */
  #stacks = new Set();
  /** @type {Set<number>} */
  #files = new Set();

  /** @param {Shelf} shelf */
  constructor(shelf) {
    this.shelf = shelf;
    const { folder, chooses } = shelf;
    document.title = `${folder?.name} – fusekit`;
    Object.assign(byId("title"), { textContent: folder?.name, title: folder?.path });
    Object.assign(byId("back"), { textContent: "‹ Start", href: "?start", hidden: !chooses });
    byId("stop").onclick = () => this.act("stop");
    byId("show-results").onclick = () => this.act("show");
    byId("fuse-all").onclick = async () => {
      tell(null);
      await Promise.all([showOutput("batch"), offerDustMaps("batch-dust", tell)]);
      dialog.showModal();
    };
    byId("batch-cancel").onclick = () => dialog.close();
    byId("join").onclick = async () => this.#divide([await this.#ticked()]);
    byId("automatic").onclick = async () => this.#divide([await this.#ticked()], true);
    byId("split-open").onclick = async () => {
      const stack = this.shelf.stacks.find(({ number }) => this.#stacks.has(number));
      const parts = stack && (await split(stack.name, await this.#ticked()));
      if (parts) await this.#divide(parts);
    };
    format.onchange = () => {
      quality.disabled = byId("batch-quality-option").hidden = format.value !== ".jpg";
    };
    find("batch-form", HTMLFormElement).onsubmit = () =>
      this.act("fuse", {
        suffix: format.value || null,
        quality: quality.disabled ? null : quality.valueAsNumber,
        private_exif: find("batch-private", HTMLInputElement).checked,
      });
  }

  async follow() {
    const place = `shelf:${this.shelf.folder?.path}`;
    byId("shelf").hidden = false;
    this.#show();
    byId("stacks-area").scrollTop = kept("sessionStorage", place) ?? 0;
    addEventListener("pagehide", () =>
      keep("sessionStorage", place, byId("stacks-area").scrollTop),
    );
    for (;;) {
      await pause(this.shelf.job?.status === "running" ? BUSY_MILLISECONDS : IDLE_MILLISECONDS);
      await this.#refresh();
    }
  }

  /** @param {string} action @param {object} [body] */
  async act(action, body = {}) {
    await ask(`api/shelf/${action}`, { ...body, edition: this.shelf.edition }).catch(complain);
    await this.#refresh();
  }

  /** The files of all that is ticked. @returns {Promise<File[]>} */
  async #ticked() {
    const lists = [...this.#stacks].map((number) => ask(`api/stacks/${number}/files`));
    const single = this.shelf.left_out.filter(({ number }) => this.#files.has(number));
    return [...(await Promise.all(lists)).flat(), ...single];
  }

  /** @param {File[][]} stacks */
  async #divide(stacks, automatic = false) {
    this.#stacks.clear();
    this.#files.clear();
    const numbers = stacks.map((files) => files.map(({ number }) => number));
    await this.act("divide", { stacks: numbers, automatic });
  }

  /** @param {Set<number>} ticked @param {File} item */
  #box(ticked, { number, name }) {
    const box = make("input", { type: "checkbox", checked: ticked.has(number) });
    box.ariaLabel = box.title = `Select ${name}, to split or join`;
    box.onchange = () => {
      if (box.checked) ticked.add(number);
      else ticked.delete(number);
      this.#show();
    };
    return box;
  }

  async #refresh() {
    const turn = ++this.#asked;
    /** @type {Shelf} */
    const shelf = await ask("api/shelf");
    if (turn !== this.#asked) return;
    if (shelf.edition !== this.shelf.edition) return location.reload();
    this.shelf = shelf;
    this.#show();
  }

  #show() {
    const { shelf } = this;
    const { job, stacks, left_out } = shelf;
    const running = job?.status === "running";
    const fusing = running && job.kind === "fusing";
    if (shelf.chooses && stacks.length) remember(shelf);
    byId("shelf-count").textContent =
      stacks.length || left_out.length ? counted(stacks.length, "stack") : "";
    if (byId("job").textContent !== summary(shelf)) byId("job").textContent = summary(shelf);
    byId("job").className = job?.status === "failed" ? "warning" : "faint";
    const bar = find("job-progress", HTMLProgressElement);
    const { done = 0, total = null } = job?.progress ?? {};
    bar.hidden = byId("stop").hidden = !running;
    if (done && total) bar.value = done / total;
    else bar.removeAttribute("value");
    byId("fuse-all").hidden = running || !stacks.length;
    byId("show-results").hidden = !stacks.some(({ result }) => result);
    const rows = stacks.map((stack) => ({ stack, fusing }));
    showChildren(byId("stacks"), rows, ({ stack }) => this.#row(stack, fusing));
    showChildren(byId("left-out"), left_out, (file) => {
      const text = make("span", {}, make("b", {}, file.name), ` ${file.reason}.`);
      return make("li", {}, make("label", {}, this.#box(this.#files, file), thumbnail(file), text));
    });
    const ticked = this.#stacks.size + this.#files.size;
    if (!ticked)
      for (const box of byId("stacks-area").querySelectorAll("input")) box.checked = false;
    byId("dividing").hidden = running || !ticked;
    byId("dividing-hint").hidden =
      Boolean(job?.kind === "fusing" || ticked) || !stacks.some((s) => s.divisible);
    find("join", HTMLButtonElement).disabled = ticked < 2;
    find("split-open", HTMLButtonElement).disabled = ticked > 1 || !this.#stacks.size;
    byId("left-out-part").hidden = !left_out.length;
  }

  /** @param {Listed} stack @param {boolean} fusing */
  #row(stack, fusing) {
    const { number, name, error, opens, warnings } = stack;
    const link = make(
      "a",
      opens ? { href: `?stack=${number}` } : {},
      this.#cover(stack),
      make("span", { className: "name" }, name),
      make(
        "span",
        { className: "faint", title: stack.result ?? "" },
        facts(stack, fusing && opens),
      ),
      ...(error ? [error] : warnings).map((text) => make("p", { className: "warning" }, text)),
    );
    link.classList.toggle("last", kept("sessionStorage", "opened") === name);
    return make("li", {}, link, stack.divisible ? this.#box(this.#stacks, stack) : "");
  }

  /** @param {Listed} stack */
  #cover({ number, files, opens }) {
    const key = `${number} ${files}`;
    const frame = this.#covers.get(key) ?? make("div", { className: "cover" });
    if (opens && !this.#covers.has(key)) {
      const cover = make("img", { loading: "lazy", alt: "", src: `api/stacks/${number}/cover` });
      // The server has noted why, and the list will say it.
      cover.onerror = () => cover.remove();
      frame.append(cover);
      this.#covers.set(key, frame);
    }
    return frame;
  }
}
