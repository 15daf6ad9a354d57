"""What MetaXpress and MetaMorph record of each plane, in XML."""

from dataclasses import replace

from tifffile import TiffFile

from fusekit.frames.metadata import Microscopy
from fusekit.io.units import MICROMETRES
from fusekit.io.volumes import calibration


def read_metaseries(file: TiffFile) -> Microscopy:
    """Of the file's first plane, whose place along Z is the only one given."""
    plane = (file.metaseries_metadata or {}).get("PlaneInfo", {})
    unit = MICROMETRES.get(plane.get("spatial-calibration-units"), 0)
    unit *= bool(plane.get("spatial-calibration-state"))
    width, height = (unit * plane.get(f"spatial-calibration-{axis}", 0) for axis in "xy")
    return replace(
        calibration(width, height, None, 1),
        channels=(str(plane.get("_IllumSetting_", "")),),
        z_positions=(float(plane["z-position"]),)
        if "z-position" in plane and len(file.pages) == 1
        else (),
    )
