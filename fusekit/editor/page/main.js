/** Shows the list of stacks, or the one that the address names. */

/** @import { Listed } from "./api.js" */
/** @import { Curtain } from "./messages.js" */
import { ask } from "./api.js";
import { guardDoubleClicks } from "./clicks.js";
import { Connection } from "./connection.js";
import { byId, counted, make } from "./dom.js";
import { complain, describe, showCurtain } from "./messages.js";
import { Workspace } from "./workspace.js";

/** @param {Listed[]} stacks */
function showShelf(stacks) {
  const rows = stacks.map(({ name, files, error, edited }, index) => {
    const facts = `${edited ? "Retouched, " : ""}${counted(files, "file")}`;
    const row = make(
      "a",
      {},
      make("div", {}),
      make("span", { className: "name", title: name }, name),
    );
    if (error) row.append(make("p", { className: "warning" }, error));
    else row.append(make("span", { className: "faint" }, facts));
    if (!error) {
      const cover = make("img", { loading: "lazy", alt: "", src: `api/stacks/${index}/cover` });
      cover.onerror = () => cover.remove();
      row.firstElementChild?.append(cover);
      row.href = `?stack=${index}`;
    }
    return make("li", {}, row);
  });
  byId("stacks").replaceChildren(...rows);
  byId("shelf").hidden = false;
}

/** @param {number} index @param {string} name */
function showStack(index, name) {
  document.title = `${name} – fusekit`;
  byId("title").textContent = byId("title").title = name;
  /** @type {Workspace | null} */
  let workspace = null;
  const connection = new Connection(`api/stacks/${index}`, () => {
    const { state } = connection;
    showCurtain(curtainFor(connection));
    if (state.status !== "ready") return;
    if (workspace && workspace.desk.state.identity !== state.identity) {
      // The stack was fused from other frames. What the user began on the old picture goes first.
      if (!connection.waiting && !workspace.desk.painting) location.reload();
      return;
    }
    workspace ??= new Workspace(connection, state);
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
    case "lost": {
      const { letters } = connection.outbox;
      const noun = letters.every(({ change }) => change.action === "strokes") ? "stroke" : "change";
      const kept = letters.length
        ? `This browser keeps ${counted(letters.length, `unsaved ${noun}`)} for it.`
        : "All your strokes are saved.";
      const text = `Run “fusekit edit” again, and use the address that it prints. ${kept}`;
      return { title: "fusekit has stopped", text };
    }
  }
}

async function main() {
  /** @type {Listed[]} */
  const stacks = await ask("api/stacks");
  const index =
    stacks.length === 1 ? 0 : Number(new URLSearchParams(location.search).get("stack") ?? -1);
  if (!stacks[index]) return showShelf(stacks);
  byId("back").hidden = stacks.length === 1;
  return showStack(index, stacks[index].name);
}

addEventListener("error", (event) => complain(event.error ?? event.message));
addEventListener("unhandledrejection", (event) => complain(event.reason));
guardDoubleClicks();
main();
