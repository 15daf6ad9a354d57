"""Checks of readers and writers."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from fusekit.arrays import Image
from fusekit.errors import FusekitError
from fusekit.frames.metadata import Metadata, Sensor
from fusekit.imaging.values import rescale
from fusekit.io.formats import FileFormat, Reader, Writer
from fusekit.io.reading import read_with, readers_named
from fusekit.io.sensor import SRGB_FROM_XYZ
from fusekit.io.stored import decoding
from fusekit.registry import discovery
from fusekit.runtime.atomic import files_in
from fusekit.testing.checks import ComponentChecks, require, same, trying

F = TypeVar("F", bound=FileFormat)
S = TypeVar("S")

# What a lossy format may change a smooth picture by on average, in levels of 255.
_LOSS = 3


def _ramps(channels: int, dtype: str = "uint8") -> Image:
    """A smooth picture, which differs between channels and under every flip."""
    y, x, channel = np.mgrid[:24, :40, :channels]
    return rescale((3 * x + 2 * y + 15 * channel).astype(np.uint8), dtype)


@contextmanager
def _scratch(suffix: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder, "sample" + suffix)


def _bytes_of(path: Path) -> list[bytes]:
    return [file.read_bytes() for file in files_in(path)]


def _read(reader: Reader, path: Path) -> list[Image]:
    with decoding(path.name, "not a readable image"):
        return [frame.load() for frame in read_with(reader, path, scene=0)]


class _FormatChecks(ComponentChecks[F, S]):
    def check_suffixes(self) -> None:
        suffixes = self.subject.suffixes
        valid = all(each[:1] == "." and each[1:] and each == each.lower() for each in suffixes)
        require(suffixes and valid, f"it needs suffixes such as ('.abc',), not {suffixes!r}")

    def _suffix(self) -> str:
        return next(iter(self.subject.suffixes), "")


class ReaderChecks(_FormatChecks[Reader, Path | Writer]):
    """A sample is a file, or an installed writer of the same name, which makes one."""

    def built_in_samples(self) -> dict[str, Path | Writer]:
        writers = discovery.installed().classes(Writer)
        return {
            f"a file from {cls.__name__}": cls() for cls in writers if cls.name == self.subject.name
        }

    def sample_from(self, given: Any) -> Path:
        return Path(given)

    @contextmanager
    def _file(self, sample: Path | Writer) -> Iterator[Path]:
        with _scratch(self._suffix()) as path:
            if isinstance(sample, Writer):
                sample.write(path, [_ramps(3, (*sample.dtypes, "uint8")[0])], Metadata())
            yield path if isinstance(sample, Writer) else sample

    def contents(self, sample: Path | Writer) -> Sequence[Any]:
        return _bytes_of(sample) if isinstance(sample, Path) else []

    def run(self, sample: Path | Writer) -> Sequence[Any]:
        with self._file(sample) as path:
            require(self.subject.recognises(path), "it does not recognise the file")
            return _read(self.subject, path)

    def check_decodes_again(self) -> None:
        """A run decodes each frame several times, in any order."""
        for name, sample in self.samples.items():
            with trying(name), self._file(sample) as path:
                frames = read_with(self.subject, path, scene=0)
                first = [frame.load().copy() for frame in frames]
                again = [frame.load() for frame in reversed(frames)]
                require(same(first, again[::-1]), "decoding in reverse gave other pixels")

    def check_refuses_truncated(self) -> None:
        for name, sample in self.samples.items():
            with self._file(sample) as path, _scratch(self._suffix()) as cut:
                for file in files_in(path):
                    (half := cut / file.relative_to(path)).parent.mkdir(parents=True, exist_ok=True)
                    half.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
                require(self._refuses(cut), f"it read half of {name}")

    def check_refuses_other_files(self) -> None:
        with _scratch(self._suffix()) as path:
            path.write_bytes(b"This is not an image.\n" * 200)
            require(self._refuses(path), "it read a text file as an image")

    def _refuses(self, path: Path) -> bool:
        try:
            _read(self.subject, path)
        except FusekitError:
            return True
        return False


class WriterChecks(_FormatChecks[Writer, Sequence[Image]]):
    """A sample has one image for each time point."""

    def built_in_samples(self) -> dict[str, Sequence[Image]]:
        writer = self.subject
        counts = [1, 3] + [2, 4] * writer.holds_alpha + [5] * writer.holds_channels
        counts = [3] if writer.raw else counts
        samples: dict[str, Sequence[Image]] = {
            f"{count} channels of {dtype}": [_ramps(count, dtype)]
            for dtype in writer.dtypes or ("uint8", "uint16", "float32")
            for count in counts
        }
        if writer.holds_series:
            [gray] = next(iter(samples.values()))
            samples["two time points"] = [gray, gray[::-1].copy()]
        return samples

    def sample_from(self, given: Any) -> Sequence[Image]:
        return [np.atleast_3d(given)]

    def contents(self, sample: Sequence[Image]) -> Sequence[Any]:
        return sample

    def run(self, sample: Sequence[Image]) -> Sequence[Any]:
        with _scratch(self._suffix()) as path:
            self.subject.write(path, sample, self._metadata())
            require(path.exists() and any(_bytes_of(path)), "it wrote nothing to the path")
            return _bytes_of(path)

    def check_reads_back(self) -> None:
        """This needs a reader for the same suffix."""
        for name, sample in self.samples.items():
            with trying(name), _scratch(self._suffix()) as path:
                self.subject.write(path, sample, self._metadata())
                for reader in readers_named(path)[:1]:
                    require(self._agree(sample, _read(reader, path)), "it reads back differently")

    def _metadata(self) -> Metadata:
        """For a `raw` format, that of a camera whose colours are sRGB."""
        sensor = Sensor(tuple(map(tuple, SRGB_FROM_XYZ)), (1, 1, 1))
        return Metadata(raw=True, sensor=sensor) if self.subject.raw else Metadata()

    def _agree(self, written: Sequence[Image], read: Sequence[Image]) -> bool:
        if self.subject.lossless or [w.shape for w in written] != [r.shape for r in read]:
            return same(written, read)
        before, after = (rescale(np.array(each), "uint8").astype(int) for each in (written, read))
        return bool(np.abs(before - after).mean() <= _LOSS)
