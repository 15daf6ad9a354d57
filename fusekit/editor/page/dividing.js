/** The dialog in which a stack is split. */

/** @import { File } from "./api.js" */
import { byId, counted, find, make } from "./dom.js";
import { shortNames } from "./strip.js";

const dialog = find("split", HTMLDialogElement);

/** @param {File} file */
export function thumbnail({ number }) {
  const image = make("img", { loading: "lazy", alt: "", src: `api/files/${number}` });
  image.onerror = () => image.removeAttribute("src");
  return image;
}

/** @param {string} name @param {File[]} files @returns {Promise<File[][] | null>} The parts. */
export async function split(name, files) {
  const names = shortNames(files);
  const buttons = files.map((file, at) =>
    make(
      "button",
      { type: "button", className: "quiet", title: file.name, disabled: at === 0 },
      thumbnail(file),
      make("span", { className: "name" }, names[at]),
    ),
  );
  const parts = () => {
    const starts = [...buttons.keys()].filter((at) => !at || buttons[at].ariaPressed === "true");
    return starts.map((start, part) => files.slice(start, starts[part + 1]));
  };
  const show = () => {
    const sizes = parts().map(({ length }) =>
      length > 1 ? counted(length, "frame") : "1 left out",
    );
    byId("split-parts").textContent = sizes.join(" + ");
    find("split-go", HTMLButtonElement).disabled = sizes.length < 2;
  };
  for (const button of buttons) {
    button.onclick = () => {
      button.ariaPressed = String(button.ariaPressed !== "true");
      show();
    };
  }
  byId("split-title").textContent = `Split ${name}`;
  byId("split-frames").replaceChildren(...buttons);
  show();
  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((closed) => dialog.addEventListener("close", closed, { once: true }));
  return dialog.returnValue ? parts() : null;
}
