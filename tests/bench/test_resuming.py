"""Interrupted benches, of methods that come from a Python file."""

import sys
from pathlib import Path

import pytest

from fusekit.bench import bench, runner
from fusekit.bench.journal import digest
from fusekit.bench.scripts import load_recipes
from fusekit.errors import RecipeError
from fusekit.io.writing import write_image
from fusekit.registry import discovery

OWN = """
from pathlib import Path

def fuse(frames):
    with Path("calls").open("a") as calls:
        calls.write(f"{frames[0].shape[1]} ")
    return frames[0]

if __name__ == "__main__":
    raise SystemExit("run as a program")
"""


@pytest.fixture(autouse=True)
def forgotten(monkeypatch):
    """What a script registers does not outlast the test."""
    monkeypatch.setattr("sys.path", [*sys.path])
    entries = discovery.installed().entries
    for kind in ("method", "estimator"):
        monkeypatch.setitem(entries, kind, dict(entries[kind]))


def interrupt(monkeypatch, at, **options):
    """Run a bench until it comes to the row `at`."""
    attempt = runner._attempt

    def watched(row):
        if (row.case, row.solver) == at:
            raise KeyboardInterrupt
        return attempt(row)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(runner, "_attempt", watched)
        bench(**options)


def test_a_bench_resumes_with_the_rows_that_it_had(cli, striped, journal, monkeypatch):
    Path("set").mkdir()
    for width in (40, 44):
        for tag, frame in zip("AB", striped(shape=(32, width))[0], strict=True):
            write_image(Path(f"set/{width}-{tag}.png"), frame)
    Path("own.py").write_text(OWN)
    options = {"inputs": "set", "recipes": "own.py,mfcrf", "solvers": "argmin,icm", "repeats": 1}
    options |= {"settings": {"activity": "sml"}, "save": "out", "report": "r.html"}
    interrupt(monkeypatch, ("44", "icm"), **options)
    assert set(Path("calls").read_text().split()) == {"40", "44"}
    Path("calls").unlink()
    Path("out/own/44.png").unlink()
    saved = Path("out/mfcrf argmin/44.png").stat().st_mtime_ns

    rows = bench(**options)
    # Only the row whose image has gone is run again.
    assert set(Path("calls").read_text().split()) == {"44"}
    assert Path("out/mfcrf argmin/44.png").stat().st_mtime_ns == saved
    assert [row["recipe"] for row in rows] == ["own", "mfcrf", "mfcrf"] * 2
    assert all(row["total_seconds"] and row["qg"] for row in rows)
    # A kept row and a new one are still known to share their energy.
    assert rows[4]["excess"] == pytest.approx(rows[4]["energy"] / rows[5]["energy"] - 1)
    assert Path("r.html").read_text("utf-8").count("<figcaption>own<") == 2
    assert not list(journal.iterdir())


def test_changed_code_parameters_or_files_are_not_answered_from_the_journal(cli, striped):
    Path("own.py").write_text(OWN)
    before = digest(load_recipes("own.py"))
    assert digest(load_recipes("own.py")) == before
    assert digest([load_recipes("own.py")[0].replace(noise=2)]) != before
    Path("own.py").write_text(OWN.replace("return frames[0]", "return frames[-1]"))
    assert digest(load_recipes("own.py")) != before
    assert digest(striped()[0]) == digest(striped()[0]) != digest(striped(seed=1)[0])


def test_a_script_may_define_methods_or_recipes_and_import_its_neighbours(cli, monkeypatch):
    monkeypatch.setattr("sys.path", [*sys.path])
    Path("neighbour_of_own.py").write_text("AT = 1")
    Path("own.py").write_text(
        "from fusekit import Method, fuse\nfrom neighbour_of_own import AT\n"
        "class Pick(Method):\n    at: int = AT\n"
        "    def fuse(self, frames): return frames[self.at]\n"
    )
    (recipe,) = load_recipes("own.py")
    assert (recipe.name, recipe.method.at) == ("pick", 1)
    Path("own.py").write_text(
        "import fusekit\nclass Flat(fusekit.Estimator):\n    def measure(self, patch): ...\n"
        "mine = fusekit.Recipe.load('mfcrf').replace(name='mine', activity=Flat)\n"
    )
    (recipe,) = load_recipes("own.py")
    assert (recipe.name, recipe.activity[0].name) == ("mine", "flat")


@pytest.mark.parametrize(
    ("text", "message"),
    [("x = 1", "defines no method"), ("def (", "SyntaxError"), ("import nothing", "'nothing'")],
)
def test_a_faulty_script_is_named(cli, text, message):
    Path("own.py").write_text(text)
    with pytest.raises(RecipeError, match=f"own.py: .*{message}"):
        bench(recipes="own.py")
