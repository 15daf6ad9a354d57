/** One table of commands, from which come the buttons, the keys and the list of shortcuts. */

/** @import { Desk } from "./desk.js" */
import { byId, find, make } from "./dom.js";
import { openExport } from "./export.js";
import { complain } from "./messages.js";

const CONTROL = /Mac|iPad/.test(navigator.platform) ? "⌘" : "Ctrl";
const BRUSH_STEP = 1.2;

/**
 * @typedef {object} Command
 * @property {string[]} keys The first is the one that is shown.
 * @property {string} does
 * @property {(desk: Desk) => unknown} run
 * @property {(desk: Desk) => boolean} [on]
 * @property {(desk: Desk) => boolean} [possible]
 * @property {boolean} [repeats] While its key is held.
 */

/** @param {Desk["tool"]} name @param {string} key @param {string} does @returns {Command} */
const tool = (name, key, does) => ({
  keys: [key],
  does,
  run: (desk) => Object.assign(desk, { tool: name }),
  on: (desk) => desk.tool === name,
});

/** @param {"before" | "alone" | "panel" | "brightness"} name @param {string[]} keys @param {string} does
 * @returns {Command}
 */
const toggle = (name, keys, does) => ({
  keys,
  does,
  run: (desk) => Object.assign(desk, { [name]: !desk[name] }),
  on: (desk) => desk[name],
});

/** @param {"labels" | "depth"} name @param {string} key @param {string} does @returns {Command} */
const overlay = (name, key, does) => ({
  keys: [key],
  does,
  run: (desk) => Object.assign(desk, { overlay: desk.overlay === name ? null : name }),
  on: (desk) => desk.overlay === name,
});

/** @param {string[]} keys @param {string} does @param {Command["run"]} run @returns {Command} */
const held = (keys, does, run) => ({ keys, does, run, repeats: true });

/** To the next power of two, up or down. @param {Desk} desk @param {1 | -1} way */
function stepZoom({ view, pointer }, way) {
  view.zoomTo(2 ** (way * Math.floor(way * Math.log2(view.zoom) + 1.01)), pointer);
}

/** @type {Record<string, Record<string, Command>>} */
const GROUPS = {
  Painting: {
    snap: tool("snap", "1", "Snap: the seam is placed for you, out to the dashed ring"),
    copy: tool("copy", "2", "Copy: the source's pixels as they are"),
    erase: tool("erase", "3", "Erase: back to the plain fusion"),
    hand: tool("hand", "H", "Move the picture"),
    smaller: held(["["], "Smaller brush", (desk) => desk.resizeBrush(desk.radius / BRUSH_STEP)),
    larger: held(["]"], "Larger brush", (desk) => desk.resizeBrush(desk.radius * BRUSH_STEP)),
    cancel: {
      keys: ["Esc"],
      does: "Cancel the stroke that you are drawing",
      run: (desk) => desk.cancelStroke(),
    },
    undo: {
      ...held(["Ctrl+Z"], "Undo", (desk) => desk.undo()),
      possible: (desk) => Boolean(desk.painting) || desk.keys.strokes.length > 0,
    },
    redo: {
      ...held(["Ctrl+Shift+Z", "Ctrl+Y"], "Redo", (desk) => desk.retrace("redo")),
      possible: (desk) => !desk.painting && desk.keys.undone.length > 0,
    },
    export: {
      keys: ["Ctrl+E", "Ctrl+S"],
      does: "Export",
      run: openExport,
      possible: (desk) => !desk.painting,
    },
  },
  Frames: {
    previous: held(["←", "↑"], "Previous frame", (desk) => desk.choose(desk.current - 1)),
    next: held(["→", "↓"], "Next frame", (desk) => desk.choose(desk.current + 1)),
    widenBack: held(["Shift+←"], "Range: take in the previous frame", (desk) =>
      desk.choose(desk.current - 1, true),
    ),
    widenOn: held(["Shift+→"], "Range: take in the next frame", (desk) =>
      desk.choose(desk.current + 1, true),
    ),
    sharpest: {
      keys: ["S"],
      does: "The sharpest frame under the brush",
      run: (desk) => desk.chooseSharpest().catch(complain),
    },
    leaveOut: {
      keys: ["X"],
      does: "Leave this frame out or bring it back, and fuse again",
      run(desk) {
        const { number, colour } = desk.state.frames[desk.current];
        desk.change({ action: "left-out", frame: number, out: Boolean(colour) });
      },
      possible: (desk) => !desk.painting && desk.anchor === desk.current,
    },
    keep: {
      keys: ["O"],
      does: "Fuse only this range of frames",
      run: (desk) =>
        desk.change({ action: "keep", frames: desk.chosen.map(({ number }) => number) }),
      possible: (desk) => !desk.painting && desk.anchor !== desk.current,
    },
  },
  Looking: {
    before: toggle("before", ["B", "\\"], "Before and after the strokes"),
    labels: overlay("labels", "L", "Which frame each part comes from"),
    depth: overlay("depth", "D", "Depth"),
    nextDoubt: held(["N"], "Next place where fusekit is least sure", (desk) =>
      desk.visit(desk.visited + 1),
    ),
    previousDoubt: held(["P"], "Previous such place", (desk) =>
      desk.visit(Math.max(desk.visited, 0) - 1),
    ),
    rival: {
      keys: ["F"],
      does: "Flip the source between that place's frame and its rival",
      run: (desk) => desk.flip(),
      on: (desk) => desk.sourceLayer === `${desk.doubt?.rival}`,
      possible: (desk) => desk.state.doubts.length > 0,
    },
    brightness: toggle("brightness", ["I"], "Brighten what is shown"),
    fit: { keys: ["0"], does: "The whole picture", run: (desk) => desk.view.fit() },
    actual: { keys: ["Z"], does: "100%", run: (desk) => desk.view.zoomTo(1, desk.pointer) },
    zoomIn: held(["+", "="], "Zoom in", (desk) => stepZoom(desk, 1)),
    zoomOut: held(["-"], "Zoom out", (desk) => stepZoom(desk, -1)),
    alone: toggle("alone", ["A"], "The result alone"),
    panel: toggle("panel", ["R"], "Notices, and places to review"),
    help: {
      keys: ["?"],
      does: "This list",
      run: () => find("help", HTMLDialogElement).showModal(),
    },
  },
};

const GESTURES = [
  ["Step through the frames", "Wheel, or Alt+two fingers"],
  ["Choose a range, fused among itself", "Shift+click in the strip"],
  ["Move", "Space+drag, right drag, two fingers"],
  ["Zoom", "Ctrl+wheel, or pinch"],
  ["Erase", "The pen's other end"],
];

/** @type {Record<string, Command>} */
const COMMANDS = Object.assign({}, ...Object.values(GROUPS));
/** @type {Record<string, string>} */
const ARROWS = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓" };

const buttons = [...document.querySelectorAll("button")].flatMap((button) => {
  const command = COMMANDS[button.dataset.command ?? ""];
  return command ? [{ button, command }] : [];
});

/** @param {string} key */
const keycap = (key) => make("kbd", {}, key.replace("Ctrl", CONTROL));

/** @param {KeyboardEvent} event */
function nameOf(event) {
  // A letter of another alphabet goes by the place of its key.
  const foreign = /^[^ -~]$/.test(event.key) && event.code.startsWith("Key");
  const key = foreign ? event.code.slice(3) : (ARROWS[event.key] ?? event.key.toUpperCase());
  // Some layouts need Shift for digits, and AltGr, which Windows reports as Ctrl+Alt, for brackets.
  const control = (event.ctrlKey && !event.altKey) || event.metaKey;
  const shift = event.shiftKey && (control || event.key in ARROWS);
  if (event.altKey && event.key in ARROWS) return "";
  if (event.key === "Escape") return "Esc";
  return `${control ? "Ctrl+" : ""}${shift ? "Shift+" : ""}${key}`;
}

/** @param {Desk} desk */
export function listenToCommands(desk) {
  const run = (/** @type {Command} */ command) => {
    if (command.possible?.(desk) ?? true) command.run(desk);
    desk.redraw();
  };
  const grab = (/** @type {boolean} */ grabbing) => {
    desk.grabbing = grabbing;
    desk.redraw();
  };
  for (const { button, command } of buttons) {
    const [key] = command.keys;
    button.title = `${command.does} (${key.replace("Ctrl", CONTROL)})`;
    if (key.length === 1 && !button.ariaLabel) button.append(keycap(key));
    button.onclick = () => run(command);
  }
  // A control that was clicked must not keep the space bar and the arrows for itself.
  addEventListener("pointerup", () => {
    const active = document.activeElement;
    if (active instanceof HTMLElement && !active.closest("dialog, select")) active.blur();
  });
  addEventListener("keydown", (event) => {
    if (byId("desk").inert || document.querySelector("dialog[open]")) return;
    const focused = event.target !== document.body;
    if (event.key === " " && !focused) grab(true);
    if (event.key in ARROWS && event.target instanceof HTMLInputElement) return;
    if (event.target instanceof HTMLSelectElement) return;
    const command = Object.values(COMMANDS).find(({ keys }) => keys.includes(nameOf(event)));
    if (!command) return;
    event.preventDefault();
    if (command.repeats || !event.repeat) run(command);
  });
  addEventListener("keyup", (event) => event.key === " " && grab(false));
  addEventListener("blur", () => grab(false));
  listShortcuts();
}

/** @param {Desk} desk */
export function showCommands(desk) {
  for (const { button, command } of buttons) {
    if (command.on) button.ariaPressed = String(command.on(desk));
    button.disabled = !(command.possible?.(desk) ?? true);
  }
}

function listShortcuts() {
  const section = (/** @type {string} */ title, /** @type {string[][]} */ rows) =>
    make(
      "section",
      {},
      make("h3", {}, title),
      ...rows.map(([does, key]) => make("div", { className: "row" }, does, keycap(key))),
    );
  const groups = Object.entries(GROUPS).map(([title, commands]) =>
    section(
      title,
      Object.values(commands).map(({ does, keys }) => [does, keys[0]]),
    ),
  );
  byId("shortcuts").append(...groups, section("Mouse, trackpad and pen", GESTURES));
}
