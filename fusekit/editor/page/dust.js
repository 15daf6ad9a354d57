/** The list from which a dust map is chosen, for all stacks of the folder. */

/** @import { File, Shelf } from "./api.js" */
import { ask } from "./api.js";
import { find } from "./dom.js";
import { pick } from "./picker.js";

/**
 * A shot of a wall is in no stack, or is left out once its stack is fused, so those are offered.
 * @param {string} id
 * @param {(error: unknown) => void} ended Is given null once the dust map has changed.
 * @param {File[]} [unused] The files of the open stack that are not among its frames.
 */
export async function offerDustMaps(id, ended, unused = []) {
  /** @type {Shelf} */
  const { chooses, dust_map, edition, folder, left_out } = await ask("api/shelf");
  const select = find(id, HTMLSelectElement);
  const others = [...unused, ...left_out].filter(({ name }) => name !== dust_map);
  select.replaceChildren(
    new Option("None", ""),
    ...(dust_map ? [new Option(dust_map, "current", true, true)] : []),
    ...others.map(({ name, number }) => new Option(name, `${number}`)),
    ...(chooses ? [new Option("Another picture…", "other")] : []),
  );
  select.disabled = select.length < 2;
  select.title = select.disabled ? "Put a shot of a blank wall in the folder, to choose it." : "";
  select.onchange = async () => {
    const { value } = select;
    select.blur();
    const other = value === "other";
    const path = other
      ? await pick("Choose a shot of a blank wall", "picture", folder?.path)
      : null;
    if (path || !other) {
      const file = value && !other ? Number(value) : null;
      await ask("api/shelf/dust-map", { edition, file, path }).then(ended, ended);
    }
    await offerDustMaps(id, ended, unused);
  };
}
