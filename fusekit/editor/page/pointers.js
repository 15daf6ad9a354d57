/** Mouse, trackpad, pen and fingers on the panes. */

/** @import { Point } from "./api.js" */
/** @import { Desk, Draft } from "./desk.js" */

// The bit of `PointerEvent.buttons` for the other end of a pen.
const ERASER = 32;
// Points of a stroke are at least this share of its radius apart, and one pixel.
const SPACING = 0.15;
// The server takes strokes of up to 20,000 points. A longer one goes on as a second stroke.
const MAX_POINTS = 10_000;
// Wheel events this close together are one gesture.
const GESTURE_MILLISECONDS = 200;
// How far fingers must scroll for one frame.
const SCROLL_PER_FRAME = 40;

/** @param {Desk} desk @param {HTMLCanvasElement} canvas */
export function listenToPointers(desk, canvas) {
  const { view } = desk;
  /** @type {Map<number, Point>} The pointers that drag the picture. */
  const dragging = new Map();
  /** The pointer that began the latest stroke. */
  let brushId = -1;

  /** @param {MouseEvent} event @returns {Point} */
  function placeOf(event) {
    const { left, top } = canvas.getBoundingClientRect();
    return [(event.clientX - left) * devicePixelRatio, (event.clientY - top) * devicePixelRatio];
  }

  /** @param {PointerEvent} event */
  function startPainting(event) {
    const brush = event.buttons & ERASER || desk.tool === "hand" ? "erase" : desk.tool;
    desk.beginStroke(brush, placeOf(event));
    brushId = event.pointerId;
  }

  /** @param {Draft} draft @param {MouseEvent} event @param {number} spacing */
  function extend({ points }, event, spacing) {
    const point = view.toPicture(placeOf(event));
    if (distance(point, points[points.length - 1]) >= spacing) points.push(point);
  }

  /** @param {number} id @param {Point} now */
  function drag(id, now) {
    const before = dragging.get(id) ?? now;
    const other = [...dragging].find(([each]) => each !== id)?.[1];
    dragging.set(id, now);
    if (other)
      view.zoomTo((view.zoom * distance(now, other)) / (distance(before, other) || 1), now);
    view.pan((now[0] - before[0]) / dragging.size, (now[1] - before[1]) / dragging.size);
  }

  canvas.onpointerdown = (event) => {
    // A hand that rests on the screen must not move the picture under the pen.
    if (desk.painting) return;
    canvas.setPointerCapture(event.pointerId);
    const moves = desk.moving || event.pointerType === "touch" || [1, 2].includes(event.button);
    if (moves) dragging.set(event.pointerId, placeOf(event));
    else if (event.button === 0 || event.buttons & ERASER) startPainting(event);
    desk.redraw();
  };

  canvas.onpointermove = (event) => {
    if (event.pointerType !== "touch") desk.pointer = placeOf(event);
    const draft = desk.painting;
    if (draft && brushId === event.pointerId) {
      for (const each of [...(event.getCoalescedEvents?.() ?? []), event]) {
        extend(draft, each, Math.max(SPACING * draft.radius, 1));
      }
      if (draft.points.length > MAX_POINTS) {
        desk.finishStroke();
        startPainting(event);
      }
    } else if (!draft && dragging.has(event.pointerId)) {
      drag(event.pointerId, placeOf(event));
    }
    desk.redraw();
  };

  canvas.onpointerup = canvas.onpointercancel = (event) => {
    dragging.delete(event.pointerId);
    if (!desk.painting || brushId !== event.pointerId) return;
    if (event.type === "pointerup") extend(desk.painting, event, 1);
    desk.finishStroke();
  };

  canvas.onpointerleave = () => {
    desk.pointer = null;
    desk.redraw();
  };
  canvas.oncontextmenu = (event) => event.preventDefault();

  listenToWheel(desk, canvas, (event, notched) => {
    if (event.ctrlKey || event.metaKey) {
      const power = notched ? Math.sign(event.deltaY) / 3 : event.deltaY / 70;
      view.zoomTo(view.zoom * 2 ** -power, placeOf(event));
    } else if (!notched && !event.altKey) {
      view.pan(-event.deltaX * devicePixelRatio, -event.deltaY * devicePixelRatio);
    } else {
      return false;
    }
    return true;
  });

  // Safari reports a pinch on a trackpad in events of its own.
  let zoomAtStart = 1;
  for (const type of ["gesturestart", "gesturechange"]) {
    canvas.addEventListener(type, (event) => {
      event.preventDefault();
      if (type === "gesturestart") zoomAtStart = view.zoom;
      if ("scale" in event) view.zoomTo(zoomAtStart * Number(event.scale), desk.pointer);
      desk.redraw();
    });
  }
}

/**
 * Scrolling steps through the frames, unless `other` has a use for it.
 * @param {Desk} desk
 * @param {HTMLElement} element
 * @param {(event: WheelEvent, notched: boolean) => boolean} other
 */
export function listenToWheel(desk, element, other) {
  let [last, notched, scrolled] = [-Infinity, false, 0];
  const onWheel = (/** @type {WheelEvent} */ event) => {
    event.preventDefault();
    if (event.timeStamp - last > GESTURE_MILLISECONDS) [notched, scrolled] = [isNotch(event), 0];
    last = event.timeStamp;
    if (!other(event, notched)) {
      // With Shift, some systems turn a wheel's motion sideways.
      const delta = event.deltaY || event.deltaX;
      scrolled += notched ? Math.sign(delta) : delta / SCROLL_PER_FRAME;
      const steps = Math.trunc(scrolled);
      scrolled -= steps;
      if (steps) desk.choose(desk.current + steps, event.shiftKey);
    }
    desk.redraw();
  };
  element.addEventListener("wheel", onWheel, { passive: false });
}

/**
 * Whether a gesture starts as a mouse wheel's does. No browser tells, but a wheel moves by lines,
 * or far at once, or in the 120ths by which Windows counts notches; fingers start slowly.
 * @param {WheelEvent} event
 */
function isNotch(event) {
  if (event.deltaMode !== WheelEvent.DOM_DELTA_PIXEL) return true;
  if (event.deltaX && event.deltaY) return false;
  // Chromium gives a pinch a whole notch too.
  const notches = "wheelDelta" in event && !event.ctrlKey ? Number(event.wheelDelta) / 120 : 0;
  const far = Math.abs(event.deltaX + event.deltaY) >= 50;
  return far || (notches !== 0 && Number.isInteger(notches));
}

/** @param {Point} a @param {Point} b */
const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
