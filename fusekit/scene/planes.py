"""Where along the axis each frame was focused."""

import numpy as np
from natsort import natsorted, ns

from fusekit.arrays import Floats
from fusekit.frames.stack import Stack


def focal_planes(used: Stack, opened: Stack) -> Floats:
    """In steps from the first frame that was shot. A frame that was left out leaves its gap.

    Its place is known if the frames in use run, either way, in the order of the input, of their
    names or of their times. Otherwise they are taken to be evenly spaced.
    """
    frames = opened.frames
    orders = [frames, natsorted(frames, lambda frame: frame.name, alg=ns.IGNORECASE)]
    if all(frame.metadata.captured for frame in frames):
        orders.append(sorted(frames, key=lambda frame: frame.metadata.captured or 0))
    for order in orders:
        ranks = {frame.number: rank for rank, frame in enumerate(order)}
        forward = np.array([ranks[frame.number] for frame in used.frames], np.float64)
        for planes in (forward, len(frames) - 1 - forward):
            if (np.diff(planes) > 0).all():
                return planes
    return np.arange(len(used), dtype=np.float64)


def recorded_planes(used: Stack) -> Floats | None:
    """In micrometres above the sweep's lowest plane, if the file gives their places."""
    found, numbers = used.reference.metadata.microscopy, [frame.number for frame in used.frames]
    if not (found and found.z_step and len(found.z_positions) > max(numbers)):
        return None
    return np.asarray(np.subtract(found.z_positions, min(found.z_positions))[numbers])
