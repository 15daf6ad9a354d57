/** Shows the start page, the list of stacks, or the stack that the address names. */

/** @import { Listed, Shelf } from "./api.js" */
/** @import { Curtain } from "./messages.js" */
import { ask, request, Unavailable } from "./api.js";
import { guardDoubleClicks } from "./clicks.js";
import { Connection } from "./connection.js";
import { byId, counted } from "./dom.js";
import { keep } from "./kept.js";
import { complain, describe, showCurtain } from "./messages.js";
import { shortened } from "./names.js";
import { ShelfView } from "./shelf.js";
import { showStart } from "./start.js";
import { Workspace } from "./workspace.js";

// As many letters as fit in the bar of a narrow window.
const TITLE_LENGTH = 36;
const STOPPED = { title: "fusekit has stopped", text: "Start it again, and go on in its new tab." };

/** @param {Listed} stack @param {Listed[]} stacks @param {string | null} time */
function showStack(stack, stacks, time) {
  const { name, number } = stack;
  const names = stacks.map((each) => each.name);
  const label =
    name.length > TITLE_LENGTH ? shortened(names, TITLE_LENGTH)[names.indexOf(name)] : name;
  document.title = `${label} – fusekit`;
  Object.assign(byId("title"), { textContent: label, title: name });
  keep("sessionStorage", "opened", name);
  /** @type {Workspace | null} */
  let workspace = null;
  const path = `api/stacks/${number}${time ? `/times/${Number(time)}` : ""}`;
  const connection = new Connection(path, () => {
    const { state } = connection;
    showCurtain(curtainFor(connection));
    if (state.status !== "ready") return;
    if (workspace && workspace.desk.state.identity !== state.identity) {
      // The stack was fused from other frames. What the user began on the old picture goes first.
      if (!connection.waiting && !workspace.desk.painting) location.reload();
      return;
    }
    workspace ??= new Workspace(connection, state, stack);
    workspace.desk.adopt(state);
    workspace.redraw();
  });
  return connection.follow();
}

/** @param {Connection} connection @returns {Curtain | null} */
function curtainFor(connection) {
  const { state } = connection;
  const reopen = () => connection.open();
  switch (state.status) {
    case "ready":
      return null;
    case "fusing": {
      const { step = "Preparing", done = 0, total = null } = state.progress ?? {};
      const text = describe({ step, done, total });
      return { title: "Fusing the stack", text, share: total ? done / total : null };
    }
    case "failed":
      return { title: "This stack cannot be opened", text: state.error, reopen };
    case "closed": {
      const text = "fusekit keeps one stack open at a time. Your strokes on this one are kept.";
      return { title: "Another stack is open", text, reopen };
    }
    case "gone":
      return { title: "Another folder is open", text: "Your strokes on this stack are kept." };
    case "lost": {
      const { letters } = connection.outbox;
      const noun = letters.every(({ change }) => change.action === "strokes") ? "stroke" : "change";
      const kept = letters.length
        ? `This browser keeps ${counted(letters.length, `unsaved ${noun}`)} for it.`
        : "All your strokes are saved.";
      return { ...STOPPED, text: `${STOPPED.text} ${kept}` };
    }
  }
}

async function main() {
  const asked = new URLSearchParams(location.search);
  /** @type {Shelf} */
  const shelf = await ask("api/shelf/read", {});
  const { chooses, folder, stacks } = shelf;
  const only = stacks.length === 1 && !chooses && !(folder && asked.has("list"));
  const stack = only ? stacks[0] : stacks.find(({ number }) => `${number}` === asked.get("stack"));
  if (stack) {
    byId("back").hidden = !folder;
    return showStack(stack, stacks, asked.get("time"));
  }
  return chooses && (!folder || asked.has("start")) ? showStart() : new ShelfView(shelf).follow();
}

/** A server that has no terminal stops once its last tab has gone. */
function reportPresence() {
  const key = crypto.randomUUID();
  const report = (/** @type {boolean} */ open) =>
    request("api/tabs", { key, open }, { keepalive: true }).catch(() => {});
  addEventListener("pageshow", () => report(true));
  addEventListener("pagehide", () => report(false));
}

addEventListener("error", (event) => complain(event.error ?? event.message));
addEventListener("unhandledrejection", (event) => complain(event.reason));
guardDoubleClicks();
reportPresence();
main().catch((error) => (error instanceof Unavailable ? showCurtain(STOPPED) : complain(error)));
