"""Two editors of one edits file."""

import json
import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from fusekit import Editor, fuse


@pytest.fixture
def pair(frames, tmp_path):
    return [Editor(frames, edits=tmp_path / "e.json") for _ in range(2)]


def saved(path):
    """Each stroke is known by its x."""
    document = json.loads(Path(path).read_text())
    return [each["points"][0][0] for each in document["strokes"]], document["left_out"]


def test_strokes_painted_at_the_same_time_all_survive(pair, frames):
    def work(side):
        for x in range(side, 40, 2):
            pair[side].paint(3, [(x, 60)], 3, "copy")

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work, (0, 1)))
    assert sorted(saved(pair[0].path)[0]) == list(range(40))
    replayed = fuse(frames, edits=pair[0].path).image
    assert all(np.array_equal(editor.image(), replayed) for editor in pair)


def test_an_editor_undoes_only_what_it_has_shown(pair):
    first, second = pair
    second.paint(2, [(10, 90)], 5)
    first.paint(3, [(30, 30)], 5)
    assert second.undo()
    assert saved(first.path)[0] == [30]
    assert second.fusion().labels[[30, 90], [30, 10]].tolist() == [3, 0]


def test_an_editor_brings_back_only_what_it_has_shown_as_left_out(pair):
    first, second = pair
    first.leave_out([1])
    second.leave_out([2])
    assert saved(first.path)[1] == [1, 2]
    second.leave_out([])
    assert saved(first.path)[1] == []


def obey(pipe, photos):
    """Answer each order with what the editor shows after it."""
    editor = Editor(photos, edits="e.json")
    while True:
        edits = editor.edits
        pipe.send(([stroke.points[0][0] for stroke in edits.strokes], list(edits.left_out)))
        method, *arguments = pipe.recv()
        getattr(editor, method)(*arguments)


class Process:
    """An editor that can be killed."""

    def __init__(self, photos):
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=obey, args=(theirs, photos), daemon=True)
        self.process.start()
        theirs.close()
        self.listen()

    def listen(self):
        self.strokes, self.left_out = self.pipe.recv()

    def kill(self):
        self.process.kill()
        self.process.join()


def test_every_saved_stroke_outlives_any_mix_of_changes_and_kills(photos):
    rng, editors = np.random.default_rng(0), [Process(photos) for _ in range(2)]
    # In each turn both act at once, so their two changes may come in either order.
    left_out, previous = set(), []
    try:
        for turn in range(60):
            killed = rng.integers(2) if turn % 12 == 11 else None
            painted, undone = set(), set()
            for side, editor in enumerate(editors):
                chance, x = rng.random(), 2 * turn + side
                if side == killed or chance < 0.65 or not editor.strokes:
                    editor.pipe.send(("paint", 3 * side, [(x, 60)], 8))
                    painted.add(x)
                elif chance < 0.85:
                    editor.pipe.send(("undo",))
                    undone.add(editor.strokes[-1])
                else:
                    # Each side leaves out a frame of its own, and brings it back.
                    editor.pipe.send(("leave_out", set(editor.left_out) ^ {1 + side}))
                    left_out ^= {1 + side}
            for side, editor in enumerate(editors):
                if side == killed:
                    editor.pipe.poll(rng.uniform(0, 0.01))
                    editor.kill()
                    editors[side] = Process(photos)
                else:
                    editor.listen()
            strokes, found_out = saved("e.json")
            if killed is not None and 2 * turn + killed not in strokes:
                painted.remove(2 * turn + killed)
            kept = [x for x in previous if x not in undone]
            assert strokes[: len(kept)] == kept
            assert sorted(strokes[len(kept) :]) == sorted(painted)
            assert set(found_out) == left_out
            previous = strokes
    finally:
        for editor in editors:
            editor.kill()
    assert len(previous) > 40
    assert np.array_equal(
        Editor(photos, edits="e.json").image(), fuse(photos, edits="e.json").image
    )
