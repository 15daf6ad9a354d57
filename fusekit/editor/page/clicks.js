/** The second half of a double-click goes to the button that got the first, or nowhere. */

// The slowest double-click that systems can be set to, and how far a hand slips in one.
const MILLISECONDS = 1000;
const PIXELS = 8;

/** A button may close a dialog or change it, which would leave something else under the pointer. */
export function guardDoubleClicks() {
  /** @type {{button: Element, event: MouseEvent} | null} */
  let first = null;
  let stray = false;

  /** @param {MouseEvent} event */
  function strays({ target, clientX, clientY, timeStamp }) {
    if (!first || (target instanceof Node && first.button.contains(target))) return false;
    const slip = Math.hypot(clientX - first.event.clientX, clientY - first.event.clientY);
    return slip <= PIXELS && timeStamp - first.event.timeStamp <= MILLISECONDS;
  }

  /** @param {MouseEvent} event */
  function filter(event) {
    // A key that presses a button makes a click too.
    if (event.type === "click" && !event.detail) return;
    if (event.type === "pointerdown") stray = strays(event);
    if (stray) {
      event.preventDefault();
      event.stopPropagation();
    } else if (event.type === "click") {
      const button = event.target instanceof Element && event.target.closest("button");
      first = button ? { button, event } : null;
    }
  }

  addEventListener("pointerdown", filter, true);
  addEventListener("mousedown", filter, true);
  addEventListener("click", filter, true);
}
