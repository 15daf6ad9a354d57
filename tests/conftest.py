import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage
from typer.testing import CliRunner

from fusekit.batch import running
from fusekit.batch.task import perform
from fusekit.cli.commands import app
from fusekit.runtime.jit import ahead


def pytest_configure():
    """A shell's background job ignores Ctrl-C, and so would every process that a test starts."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """File names need not be UTF-8, but xdist ends the whole run if a captured log is not."""
    report = yield
    report.sections = [
        (title, text.encode(errors="backslashreplace").decode()) for title, text in report.sections
    ]
    return report


@pytest.fixture(scope="session")
def data():
    """The folder of public evaluation data."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("FUSEKIT_DATA", default)).resolve()
    if not folder.is_dir():
        pytest.skip(f"the evaluation data is not at {folder}; set FUSEKIT_DATA")
    return folder


@pytest.fixture(scope="session", autouse=True)
def own_journal(tmp_path_factory):
    """No bench resumes from the user's unfinished work, or from that of another process."""
    folder = tmp_path_factory.mktemp("unfinished")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fusekit.bench.journal.journal_folder", lambda: folder)
        yield


@pytest.fixture
def imported():
    """The modules that `fusekit ARGS...` imports, in a process of its own."""

    def modules(*args, folder=None):
        command = [sys.executable, "-X", "importtime", "-m", "fusekit", *args]
        log = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stderr
        return {line.rpartition("|")[2].strip() for line in log.splitlines()}

    return modules


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs `fusekit ARGS...` in an empty folder. `cli.json` and `cli.error` check the outcome."""
    monkeypatch.chdir(tmp_path)
    # The tests keep every core busy already.
    monkeypatch.setattr(ahead, "MAX_WORKERS", 0)

    def run(*args):
        return CliRunner().invoke(app, [str(arg) for arg in args], catch_exceptions=False)

    def as_json(*args):
        result = run(*args, "--json")
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout)

    def error(*args):
        before = set(tmp_path.rglob("*"))
        result = run(*args)
        assert result.exit_code != 0
        assert result.stderr.count("Error:") == 1
        assert set(tmp_path.rglob("*")) == before
        return result.stderr

    run.json, run.error = as_json, error
    return run


@pytest.fixture
def in_process(monkeypatch):
    """Batches start no workers, to be quick."""
    monkeypatch.setattr(running, "run_locally", lambda tasks, _: (perform(task) for task in tasks))


@pytest.fixture
def quick_ica(monkeypatch):
    """ICA filters are learnt from few windows."""
    monkeypatch.setattr("fusekit.activity._learning.N_WINDOWS", 2000)


@pytest.fixture(scope="session")
def striped():
    """Makes (frames, sharp, labels): 8-bit frames of one texture, each sharp in one band."""

    def make(n_frames=2, shape=(48, 72), colour=True, seed=0):
        rng = np.random.default_rng(seed)
        texture = ndimage.gaussian_filter(rng.normal(size=(*shape, 3)), (0.7, 0.7, 0.7))
        sharp = np.clip(128 + 50 * texture / texture.std(), 0, 255)[..., : 3 if colour else 1]
        labels = np.broadcast_to(np.arange(shape[1]) * n_frames // shape[1], shape)
        blurred = ndimage.gaussian_filter(sharp, (2, 2, 0))
        frames = [np.where(labels[..., None] == n, sharp, blurred) for n in range(n_frames)]
        *frames, sharp = (image.round().astype(np.uint8).squeeze() for image in (*frames, sharp))
        return frames, sharp, labels

    return make
