"""How rightly cards are divided that are built from real stacks, and from other pictures."""

import io
import itertools
import tempfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

import cv2
import numpy as np
import PIL.Image

from benchmarks.datasets import folder, groups
from fusekit.batch.grouping import Search
from fusekit.io.finding import images_in
from fusekit.io.reading import read_image

SIDE = 800
# The counter rolls over in the midst of the card.
FIRST_NUMBER = 9850
START = datetime(2024, 5, 6, 7)
# Whether it is a stack, a name for the reader, and its JPEGs.
Part = tuple[bool, str, list[bytes]]

rng = np.random.default_rng(1)


def loaded(files: list[Path], size: tuple[int, int] | None) -> list[np.ndarray]:
    frames = []
    for file in files:
        image = read_image(file)[..., :3]
        factor = min(SIDE / max(image.shape), 1)
        wanted = size or [round(side * factor) for side in image.shape[1::-1]]
        small = np.atleast_3d(cv2.resize(image, wanted, interpolation=cv2.INTER_AREA))
        frames.append(np.broadcast_to(small, (*small.shape[:2], 3)).astype(np.float32))
    return [each * (255 / max(255, *(each.max() for each in frames))) for each in frames]


def shot(image: np.ndarray) -> bytes:
    noisy = image + 1.5 * rng.standard_normal((*image.shape[:2], 1), np.float32)
    PIL.Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(
        file := io.BytesIO(), "JPEG", quality=92
    )
    return file.getvalue()


def retaken(image: np.ndarray) -> np.ndarray:
    return 1.05 * cv2.copyMakeBorder(image[3:, :-5], 0, 3, 5, 0, cv2.BORDER_REFLECT)


def with_finger(image: np.ndarray) -> np.ndarray:
    rows, columns = image.shape[:2]
    ends = (columns // 2, rows), (2 * columns // 5, rows // 3)
    mask = cv2.line(np.zeros((rows, columns), np.float32), *ends, 1, columns // 6)
    mask = cv2.blur(mask, (columns // 25,) * 2)[..., None]
    return image * (1 - mask) + mask * np.float32((200, 145, 120))


def parts_of(stacks: dict[str, list[Path]], size: tuple[int, int] | None) -> Iterator[Part]:
    singles = itertools.cycle(sorted(folder("segmentation").rglob("*.jpg")))
    for number, (name, files) in enumerate(stacks.items()):
        frames = loaded(files, size)
        yield True, name, [shot(each) for each in frames]
        yield True, f"{name} again", [shot(retaken(each)) for each in frames]
        if number % 4 == 0:
            yield False, "black", [shot(0 * frames[0] + 2)]
        elif number % 4 == 1:
            yield False, f"finger after {name}", [shot(with_finger(retaken(frames[-1])))]
        elif number % 4 == 2:
            [other] = loaded([next(singles)], size)
            yield False, "bracket", [shot(other * 2 ** (stops / 2.2)) for stops in (0, -1.5, 1.5)]
        else:
            yield False, "singles", [shot(loaded([next(singles)], size)[0]) for _ in range(2)]


def with_time(jpeg: bytes, time: datetime) -> bytes:
    exif = PIL.Image.Exif()
    exif[0x0110], exif[0x8769] = "Camera", {0x9003: f"{time:%Y:%m:%d %H:%M:%S}"}
    block = exif.tobytes()
    return jpeg[:2] + b"\xff\xe1" + (len(block) + 2).to_bytes(2) + block + jpeg[2:]


def card_paths(root: Path) -> Iterator[Path]:
    for count in itertools.count(FIRST_NUMBER - 1):
        place = root / f"DCIM/{100 + count // 9999}CANON"
        place.mkdir(parents=True, exist_ok=True)
        yield place / f"IMG_{count % 9999 + 1:04}.JPG"


def row(parts: list[Part], times: str) -> tuple[str, bool]:
    """The table's cells, and whether any stack lost or was parted from a frame."""
    with tempfile.TemporaryDirectory() as scratch:
        paths, time, written = card_paths(Path(scratch)), START, []
        for _, _, jpegs in parts:
            written.append(tuple(itertools.islice(paths, len(jpegs))))
            time += timedelta(seconds=30)
            for path, jpeg in zip(written[-1], jpegs, strict=True):
                time += timedelta(seconds=2)
                stamp = time if times == "true" else START
                path.write_bytes(jpeg if times == "missing" else with_time(jpeg, stamp))
        found = Search().survey(Path(scratch), Path(scratch, "out"))
    given = {group.files for group in found.groups}
    marks = [
        (stack, name, files in given if stack else set(files) <= found.left_out.keys())
        for (stack, name, _), files in zip(parts, written, strict=True)
    ]
    split = sum(
        stack and not any(set(files) <= set(each) for each in given)
        for (stack, _, _), files in zip(parts, written, strict=True)
    )
    stacks, others = (
        [right for stack, _, right in marks if stack == kind] for kind in (True, False)
    )
    wrong = dict.fromkeys(name.removesuffix(" again") for _, name, right in marks if not right)
    counts = (f"{sum(each)} of {len(each)}" for each in (stacks, others))
    return f"{times} | {' | '.join(counts)} | {split} | {', '.join(wrong)}", bool(split)


def main() -> None:
    real = {each.name: images_in(each) for each in sorted(folder("stacks").iterdir())}
    real = {name: files for name, files in real.items() if len(files) > 1}
    other = {f"lytro {name}": files for name, files in groups("lytro").items()}
    other |= {f"triple {name}": files for name, files in groups("lytro-triples").items()}
    print("| Card | Capture times | Stacks right | Others left out | Stacks split | Not right |")
    print("|---" * 6 + "|")
    harmed = False
    for title, stacks, size in (
        ("Real stacks", real, None),
        ("The same, all in one size", real, (SIDE, 2 * SIDE // 3)),
        ("Lytro pairs and triples", other, None),
    ):
        parts = list(parts_of(stacks, size))
        for times in ("true", "missing", "all alike"):
            cells, split = row(parts, times)
            print(f"| {title} | {cells} |", flush=True)
            harmed |= split
    if harmed:
        raise SystemExit("A stack was split.")


if __name__ == "__main__":
    main()
