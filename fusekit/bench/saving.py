"""`--save`: a folder for each method, with a lossless image for each case."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from fusekit.bench.cases import Case
from fusekit.bench.names import numbered
from fusekit.bench.rows import MethodKey
from fusekit.errors import OutputError
from fusekit.io.writing import write_image
from fusekit.outputs.job import lossless_suffix
from fusekit.outputs.originals import check_outputs
from fusekit.outputs.result import Options, Result
from fusekit.pipeline.fusion import Fusion
from fusekit.runtime.atomic import scratch_file, unwritable

# Which of them a case gets is known only once its frames are open.
SUFFIXES = (".png", ".tif")
# File systems take 255 bytes in a name.
NAME_BYTES = 200


@dataclass(frozen=True)
class SavePlan:
    """The names of the folders and the files, which any file system takes and keeps apart."""

    root: Path
    folders: dict[MethodKey, str]
    stems: dict[str, str]

    @classmethod
    def of(cls, root: Path, methods: Sequence[MethodKey], cases: Sequence[Case]) -> "SavePlan":
        recipes = [recipe for recipe, _ in methods]
        folders = _file_names(
            f"{recipe} {solver}" if recipes.count(recipe) > 1 else str(recipe)
            for recipe, solver in methods
        )
        names = [case.name for case in cases if not case.is_model]
        if not (names and methods):
            raise OutputError(f"{root}: this bench fuses no images, so there are none to save.")
        stems = dict(zip(names, _file_names(names), strict=True))
        return cls(root, dict(zip(methods, folders, strict=True)), stems)

    def targets(self, case: str) -> dict[MethodKey, Path]:
        """Without their suffix."""
        root = self.root.absolute()
        return {key: root / folder / self.stems[case] for key, folder in self.folders.items()}

    def check(self, inputs: Sequence[Path], overwrite: bool) -> None:
        """Refuse a folder that cannot be written, or a name that is taken. This creates nothing."""
        for folder in (self.root / name for name in self.folders.values()):
            nearest = next(path for path in (folder, *folder.parents) if path.exists())
            if not nearest.is_dir():
                raise OutputError(f"{nearest}: this is a file, so images cannot be saved in it.")
            scratch_file(nearest / "probe").close()
            files = [
                folder / (stem + suffix) for stem in self.stems.values() for suffix in SUFFIXES
            ]
            check_outputs(filter(Path.exists, files), inputs, overwrite)


def save(fusion: Fusion, target: Path) -> None:
    path = target.with_name(target.name + lossless_suffix([fusion.stack]))
    with unwritable(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    write_image(path, fusion.image, Result(fusion, Options()).inherited)


def _file_names(names: Iterable[str]) -> list[str]:
    plain = (re.sub(r"^\.|\.$|[^\w=+,#()\[\] .-]", "_", name.strip()) or "_" for name in names)
    short = [name.encode()[:NAME_BYTES].decode(errors="ignore") for name in plain]
    return numbered(short, key=str.casefold)
