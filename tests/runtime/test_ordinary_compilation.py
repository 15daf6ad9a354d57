"""fusekit works with a Numba whose private modules have moved."""

import json
import os
import subprocess
import sys
import threading

import numpy as np
import pytest
from PIL import Image

import fusekit
from fusekit.runtime.jit import bare_choice, bare_kernel, cache, compiler, kernel, kernels, linking
from fusekit.runtime.notices import collecting
from fusekit.sample import sample_paths

# Numba itself still finds its modules. Only the linker looks for them in vain.
HIDDEN = """
from fusekit.runtime.jit import linking
find = linking._extension
linking._extension = lambda name: find(name + "_moved")
from fusekit.cli import main
main()
"""


def test_the_sample_is_fused_with_the_private_modules_hidden(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    saved = []
    for name in ("first.png", "second.png"):
        command = [sys.executable, "-c", HIDDEN, "run", "--sample", "-o", tmp_path / name, "--json"]
        report = json.loads(subprocess.check_output(command, env=environment))
        assert sum("Starting is slower" in notice["text"] for notice in report["notices"]) == 1
        saved.append({path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.nbc")})
    assert saved[0] and saved[0] == saved[1]
    assert (tmp_path / "first.png").read_bytes() == (tmp_path / "second.png").read_bytes()
    image = np.asarray(Image.open(tmp_path / "first.png"), int)
    assert np.abs(image - fusekit.fuse(sample_paths()).image).max() <= 1


@pytest.fixture
def unlinkable(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(kernels, "_unlinkable", flag := threading.Event())
    cache.writable_folder.cache_clear()
    yield flag
    cache.writable_folder.cache_clear()


STEP = 1
following = bare_choice(lambda value: lambda value: value + 1)


def advanced(value):
    return following(value) + STEP


@pytest.mark.parametrize("fault", ["import", "attribute", "symbol"])
def test_any_fault_of_the_linker_is_got_round(unlinkable, monkeypatch, fault):
    if fault == "import":
        monkeypatch.delattr("fusekit.runtime.jit.compiler")
        monkeypatch.setitem(sys.modules, "numba.core.intrinsics", None)
        monkeypatch.delitem(sys.modules, compiler.__name__)
    elif fault == "attribute":
        monkeypatch.delattr(compiler, "INTR_MATH")
    else:
        monkeypatch.setattr(linking.MachineCode, "link", lambda *_: None)
    with collecting() as notices:
        assert bare_kernel(advanced)(1) == 3
        # Numba's cache would miss this change, as the file stays the same.
        monkeypatch.setitem(globals(), "STEP", 2)
        assert bare_kernel(advanced)(1) == 4
    assert ["Starting is slower" in notice.text for notice in notices] == [True]


def test_a_faulty_kernel_is_not_blamed_on_the_linker(unlinkable):
    import numba

    with pytest.raises(numba.TypingError):
        kernel(lambda value: value.missing)(1)
    assert not unlinkable.is_set()
