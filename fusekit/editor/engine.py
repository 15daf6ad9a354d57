"""Retouching, with the means to save what comes of it."""

import zlib
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from fusekit.editor.raw_twins import raw_stack
from fusekit.frames.stack import Stack
from fusekit.io.opening import FilePath
from fusekit.io.writing import takes_raw
from fusekit.outputs.job import Outputs, Retouches, existing_files, run_job, write_fusion
from fusekit.outputs.originals import Existing, Overwrite, check_outputs
from fusekit.registry.blame import naming_culprits
from fusekit.retouch.edits_file import write_edits
from fusekit.retouch.retoucher import Retoucher
from fusekit.runtime.allocator import release_freed_memory


class Editor(Retoucher):
    """Aligns and fuses the frames once. Each stroke then changes only its surroundings.

    With `edits`, that file is opened if it exists, and every change is saved there at once.

    >>> from fusekit.sample import sample_paths
    >>> with Editor(sample_paths()) as editor:
    ...     editor.paint(3, [(100, 120), (160, 130)], radius=12)
    ...     int(editor.fusion().labels[120, 100])
    3
    """

    @cached_property
    def _saved(self) -> dict[Path, int]:
        """The checksum of each file that `save` wrote."""
        return {}

    def save(self, path: FilePath, overwrite: bool = False) -> None:
        """Write the edits if `path` ends in .json, and otherwise the image, as `run` would.

        Without `overwrite`, it replaces only files that are still as this editor wrote them.
        """
        path = Path(path)
        written = self._saved.get(path.resolve())
        overwrite = overwrite or (written is not None and written == _checksum(path))
        if path.suffix.lower() != ".json":
            self.export(Outputs(path), overwrite)
        elif self.path and path.resolve() == self.path.resolve():
            self._shared.change(lambda edits: edits)
        else:
            self.catch_up()
            check_outputs([path], self.opened.paths, overwrite)
            write_edits(path, self.edits)
        self._saved[path.resolve()] = _checksum(path)

    def existing(self, outputs: Outputs) -> list[Existing]:
        """The files that an export would replace or remove."""
        series = [self.source_of(outputs.image)]
        return existing_files(series, self.recipe, outputs, Retouches(edits=self.path))

    def source_of(self, image: Path) -> Stack:
        """The frames that an export of this name is made from."""
        return raw_stack(self.opened) if takes_raw(image.suffix) else self.opened

    @naming_culprits()
    def export(self, outputs: Outputs, overwrite: Overwrite = False) -> None:
        self.catch_up()
        self.canvas.slab.cache_clear()
        release_freed_memory()
        if takes_raw(outputs.image.suffix):
            # The canvas is developed, so the strokes are replayed in the camera's own colours.
            with ExitStack() as leaving:
                edits = self.path
                if not (edits and edits.exists()):
                    edits = Path(leaving.enter_context(TemporaryDirectory()), "edits.json")
                    write_edits(edits, self.edits)
                series = [self.source_of(outputs.image)]
                run_job(series, self.recipe, outputs, overwrite, Retouches(edits=edits))
            return
        fusion = self.plain.retouched(self.canvas.image, self.canvas.labelling)
        with self.cache.in_passes():
            write_fusion(fusion, self.opened, outputs, overwrite, Retouches(edits=self.path))


def _checksum(path: Path) -> int:
    return zlib.crc32(path.read_bytes() if path.is_file() else b"")
