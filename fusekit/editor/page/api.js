/**
 * The server's documents, and asking for them. Addresses are relative, so they carry the token.
 *
 * @typedef {[number, number]} Point
 * @typedef {{left: number, top: number, right: number, bottom: number}} Region
 * @typedef {"snap" | "copy" | "erase"} Brush
 * @typedef {{brush: Brush, frames?: [number, number], radius: number, points: Point[]}} Stroke
 * @typedef {{strokes: string[], undone: string[]}} Keys Of the strokes, with the latest last.
 * @typedef {{action: "strokes", stroke: Stroke}
 *   | {action: "undo" | "redo", target: string}
 *   | {action: "left-out", frame: number, out: boolean}
 *   | {action: "background", frame: number | null}
 *   | {action: "keep", frames: number[]}} Change
 * @typedef {{missed?: boolean, stroke?: Stroke, waits_for?: string}} Outcome Of a change.
 * @typedef {{name: string, path: string}} Entry A folder or a file.
 * @typedef {{number: number, name: string}} File One that may be a frame of a stack.
 * @typedef {{name: string, colour: number[], auto: number, gain: number}} Channel
 * @typedef {{number: number, name: string, colour: number[] | null}} Frame No colour if left out.
 * @typedef {{x: number, y: number, side: number, frame: number, rival: number,
 *   gap: boolean}} Doubt
 * @typedef {{step: string, done: number, total: number | null}} Progress
 *
 * @typedef {object} Listed A stack.
 * @property {number} number
 * @property {string} name
 * @property {number} files
 * @property {boolean} opens
 * @property {boolean} divisible
 * @property {string | null} error
 * @property {boolean} edited
 * @property {"fused" | "skipped" | "failed" | null} status In the latest fusing of all.
 * @property {string | null} result
 * @property {string[]} warnings
 *
 * @typedef {object} Job
 * @property {"finding" | "fusing"} kind
 * @property {"running" | "done" | "stopped" | "failed"} status
 * @property {Progress | null} progress
 * @property {string} error
 *
 * @typedef {object} Shelf
 * @property {boolean} chooses Whether the page may choose folders.
 * @property {number} edition Changes whenever a folder is chosen.
 * @property {Entry | null} folder
 * @property {Entry} output
 * @property {string | null} dust_map Its file's name.
 * @property {Job | null} job The latest.
 * @property {Listed[]} stacks
 * @property {(File & {reason: string})[]} left_out
 *
 * @typedef {object} Choices What an export can be.
 * @property {string} stem
 * @property {string} suffix
 * @property {Record<string, string>} formats
 * @property {boolean} eight_bit
 * @property {{name: string, summary: string, ending: string}[]} kinds
 *
 * @typedef {object} Fused
 * @property {"ready"} status
 * @property {Progress | null} progress
 * @property {string} fusion Changes whenever the stack is fused.
 * @property {string} identity Stays for as long as strokes mean the same.
 * @property {string[]} identities Those for which the server takes changes.
 * @property {string | null} news How the frames on disk differ from those that were fused.
 * @property {number} width
 * @property {number} height
 * @property {number} tile
 * @property {Frame[]} frames In order of focus.
 * @property {number | null} background The frame that supplies whatever is never sharp.
 * @property {{text: string, warning: boolean}[]} notices
 * @property {Doubt[]} doubts
 * @property {Channel[]} channels What is brightened apart.
 * @property {number} time
 * @property {number} times
 * @property {string} edits The file that the strokes are saved in.
 * @property {Choices} export
 * @property {number} serial Grows with each state.
 * @property {number} revision How many changes of the picture there have been.
 * @property {Region[]} changes The latest of them.
 * @property {number} strokes
 * @property {number} undone
 * @property {Keys} keys
 *
 * @typedef {Fused
 *   | {status: "fusing", progress: Progress | null}
 *   | {status: "failed", error: string}
 *   | {status: "closed" | "gone"}} State
 */

/** The server is gone, or is another one, or has no stack ready. Asking again may succeed. */
export class Unavailable extends Error {}

/**
 * @param {string} path
 * @param {object} [body] Makes it a POST.
 * @param {RequestInit} [more]
 */
export async function request(path, body, more) {
  const options = body && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(path, { ...options, ...more }).catch(() => {
    throw new Unavailable("fusekit does not answer.");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: "fusekit does not have that." }));
  throw new ([403, 409].includes(response.status) ? Unavailable : Error)(error);
}

/** @param {string} path @param {object} [body] */
export const ask = async (path, body) => (await request(path, body)).json();
