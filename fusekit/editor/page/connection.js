/** Following one stack's state on the server, and sending it changes in order. */

/** @import { Change, Fused, Outcome, State } from "./api.js" */
import { ask, Unavailable } from "./api.js";
import { pause } from "./dom.js";
import { complain } from "./messages.js";
import { Outbox } from "./outbox.js";

const BUSY_MILLISECONDS = 250;
const IDLE_MILLISECONDS = 1000;

export class Connection {
  /** @type {State | {status: "lost"}} */
  state = { status: "fusing", progress: null };
  outbox = new Outbox();
  /** @type {Map<string, (outcome: Outcome) => void>} For the letters of this tab. */
  #callers = new Map();
  /** @type {Promise<void> | null} */
  #sending = null;
  #exports = 0;
  #stopping = false;

  /** @param {string} path @param {() => void} changed */
  constructor(path, changed) {
    this.path = path;
    this.changed = changed;
  }

  /** How many changes and exports are on their way. */
  get waiting() {
    return this.outbox.letters.length + this.#exports;
  }

  async follow() {
    await this.open();
    for (;;) {
      const busy = this.waiting || this.state.status === "fusing";
      await pause(busy ? BUSY_MILLISECONDS : IDLE_MILLISECONDS);
      this.#adopt(await ask(this.path).catch(() => ({ status: "lost" })));
    }
  }

  async open() {
    this.#adopt(await ask(`${this.path}/open`, {}).catch(() => ({ status: "lost" })));
  }

  /**
   * @param {string} identity Of the picture that the user saw.
   * @param {Change} change
   * @returns {Promise<Outcome>} Empty if the change was refused, which the user has been told.
   */
  change(identity, change) {
    const { key } = this.outbox.add(identity, change);
    this.#send();
    this.changed();
    return new Promise((answer) => this.#callers.set(key, answer));
  }

  /** Once all changes before it are saved. @param {object} body */
  async export(body) {
    this.#exports += 1;
    this.#stopping = false;
    this.changed();
    try {
      await this.#sending;
      if (this.outbox.letters.length) throw new Error("Some strokes are not saved yet. Try again.");
      return await ask(`${this.path}/export`, body);
    } finally {
      this.#exports -= 1;
      this.changed();
    }
  }

  /** The export may not have reached the server yet, so this insists until it has ended. */
  async stopExport() {
    this.#stopping = true;
    while (this.#exports && this.#stopping) {
      await ask(`${this.path}/stop`, {});
      await pause(BUSY_MILLISECONDS);
    }
  }

  /** Whether an export is under way. */
  get exporting() {
    return this.#exports > 0;
  }

  #send() {
    if (this.#sending || !this.outbox.letters.length) return;
    this.#sending = this.#sendAll().finally(() => {
      this.#sending = null;
    });
  }

  /** No letter may overtake another, so all wait while the server cannot take the first. */
  async #sendAll() {
    while (this.outbox.letters.length) {
      const [letter] = this.outbox.letters;
      const { action, ...body } = letter.change;
      let answer = null;
      try {
        answer = await ask(`${this.path}/${action}`, { key: letter.key, ...body });
      } catch (error) {
        if (error instanceof Unavailable) return;
        complain(error);
      }
      this.outbox.remove(letter);
      if (answer) this.#adopt(answer);
      this.#callers.get(letter.key)?.(answer?.outcome ?? {});
      this.#callers.delete(letter.key);
      this.changed();
    }
  }

  /** @param {Connection["state"]} state */
  #adopt(state) {
    if (state.status === "ready" && this.#isOutdated(state)) return;
    this.state = state;
    if (state.status === "ready") {
      this.outbox.collect(state.identities);
      this.#send();
    }
    this.changed();
  }

  /** A poll's answer can arrive after that of a later change. @param {Fused} state */
  #isOutdated(state) {
    const now = this.state;
    return now.status === "ready" && now.fusion === state.fusion && now.serial > state.serial;
  }
}
