"""The formats of microscope makers. The work is done in `fusekit.io.microscopes`."""

from pathlib import Path

from fusekit.io.formats import Reader
from fusekit.io.scenes import Scenes
from fusekit.io.stored import StoredFrame


class _MakersReader(Reader):
    has_twins = False
    whole = True


class CziReader(_MakersReader):
    """Zeiss CZI, with its scenes and tiles."""

    name = "czi"
    suffixes = (".czi",)
    signatures = (b"ZISRAWFILE",)

    def read(self, path: Path) -> Scenes:
        from fusekit.io.microscopes.zeiss import open_czi

        return open_czi(path)


class Nd2Reader(_MakersReader):
    """Nikon ND2, with its stage positions."""

    name = "nd2"
    suffixes = (".nd2",)

    def read(self, path: Path) -> Scenes:
        from fusekit.io.microscopes.nikon import open_nd2

        return open_nd2(path)


class LifReader(_MakersReader):
    """Leica LIF, with its series and tiles."""

    name = "lif"
    suffixes = (".lif",)

    def read(self, path: Path) -> Scenes:
        from fusekit.io.microscopes.leica import open_lif

        return open_lif(path)


class DeltaVisionReader(_MakersReader):
    """DeltaVision, raw or deconvolved."""

    name = "deltavision"
    suffixes = (".dv", ".r3d")

    def read(self, path: Path) -> list[StoredFrame]:
        from fusekit.io.microscopes.deltavision import open_deltavision

        return open_deltavision(path)
