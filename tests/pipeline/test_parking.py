"""Frames that are slow to decode wait on disk."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from fusekit import fuse, open_stack
from fusekit.frames.photograph import Photograph
from fusekit.pipeline import budget, parking


@pytest.mark.parametrize(("slow", "room", "once"), [(-1, 3, 3), (-1, 2, 2), (-1, 0, 0), (9, 3, 0)])
def test_slow_frames_are_decoded_once_while_there_is_room(
    striped, monkeypatch, tmp_path, slow, room, once
):
    frames, calls = striped(3)[0], [0, 0, 0]
    expected = fuse(frames, "mfcrf", align=False).image
    monkeypatch.setattr(budget, "KEPT_BYTES", 0)
    monkeypatch.setattr(parking, "SLOW", slow)
    monkeypatch.setattr(parking, "cache_room", lambda: (tmp_path, room * frames[0].nbytes))

    def counted(frame):
        def decode():
            calls[frame.number] += 1
            return frames[frame.number]

        return replace(frame, photograph=Photograph(decode, frame.shape))

    stack = open_stack(frames)
    fusion = fuse(stack.with_frames(list(map(counted, stack.frames))), "mfcrf", align=False)
    assert calls.count(1) == once
    assert not any(tmp_path.iterdir())
    np.testing.assert_array_equal(fusion.image, expected)
    np.testing.assert_array_equal(list(pickle.loads(pickle.dumps(fusion)).stack.images()), frames)
