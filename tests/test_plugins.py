"""What plugin authors rely on: unpackaged components, clear blame, and a guarded public API."""

import enum
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fusekit
from fusekit import Recipe, Solution, hookspecs, testing
from fusekit.errors import ComponentError, RecipeError
from fusekit.recipes.specs import describe

ROOT = Path(__file__).parents[1]
PLAIN = Recipe().replace(activity="sml", solver="argmin")
METHODS = {
    "prepare": (fusekit.Step, "apply"),
    "activity": (fusekit.Estimator, "measure"),
    "unary": (fusekit.UnaryBuilder, "costs"),
    "prior": (fusekit.Prior, "terms"),
    "solver": (fusekit.Solver, "minimise"),
    "composer": (fusekit.Composer, "compose"),
}


def component(slot, method, **members):
    base, name = METHODS[slot]
    return type("Mine", (base,), {name: method, "__module__": __name__, **members})


def test_a_solver_may_return_bare_labels(striped):
    mine = component("solver", lambda self, energy, start: energy.unary.argmin(axis=-1))
    found, expected = (fusekit.fuse(striped()[0], PLAIN, solver=s) for s in (mine, "argmin"))
    assert (found.solution.solver, found.solution.energy) == ("mine", expected.solution.energy)
    assert found.solution.lower_bound is None


def nans(*shape):
    return np.full(shape, np.nan)


@pytest.mark.parametrize(
    ("slot", "method", "fault"),
    [
        *((slot, lambda self, *_: None, "NoneType") for slot in METHODS),
        *((slot, lambda self, *_: 1 / 0, r"test_plugins.py:\d+: ZeroDiv") for slot in METHODS),
        ("prepare", lambda _, stack: stack.map(lambda _, image: image[1:]), "shape"),
        ("prepare", lambda _, stack: stack.map(lambda _, image: image * np.nan), "NaN"),
        ("prepare", lambda _, stack: stack.map(lambda _, image: image / 2), "float64"),
        ("activity", lambda _, patch: patch.pixels, "shape"),
        ("activity", lambda _, patch: nans(*patch.shape), "NaN"),
        ("unary", lambda _, evidence: evidence.activity[0], "shape"),
        ("unary", lambda _, evidence: evidence.activity * np.nan, "NaN"),
        ("prior", lambda *_: [fusekit.GridPairs(np.ones((4, 2, 2)), np.eye(2))], "shape"),
        ("prior", lambda _, totals: [fusekit.GridPairs(nans(4, *totals.shape), np.eye(2))], "NaN"),
        ("solver", lambda _, energy, start: np.zeros(3, int), "shape"),
        ("solver", lambda _, energy, start: np.full(energy.shape, 2), "beyond"),
        ("solver", lambda _, energy, start: Solution(np.zeros(energy.shape, int), np.nan), "NaN"),
        ("composer", lambda _, stack, labels: labels.pixels, "shape"),
        ("composer", lambda _, stack, labels: nans(*stack.shape, 3), "NaN"),
    ],
)
def test_a_fault_is_blamed_on_its_component(striped, slot, method, fault):
    with pytest.raises(ComponentError, match=f"The {METHODS[slot][0].kind} 'mine' .*{fault}"):
        fusekit.fuse(striped()[0], PLAIN, **{slot: component(slot, method)})


@pytest.mark.parametrize(
    ("slot", "members", "fault"),
    [
        ("activity", {"margin": -1}, "margin of -1"),
        ("activity", {"adapted": lambda *_: None}, "adapted to NoneType"),
        ("prior", {"margin": property(lambda _: 2.5)}, "margin of 2.5"),
        ("prior", {"statistics": lambda *_: None}, "NoneType instead of a list"),
        ("prior", {"statistics": lambda _, patch: patch.gray}, "ndarray instead of a list"),
        ("prior", {"statistics": lambda _, p: [p.gray] * int(p.gray.std() > 1)}, "more statistics"),
    ],
)
def test_a_fault_in_an_optional_member_is_blamed_too(striped, slot, members, fault):
    method = {"activity": lambda _, patch: patch.gray, "prior": lambda *_: []}[slot]
    with pytest.raises(ComponentError, match=f"'mine' .*{fault}"):
        fusekit.fuse(striped()[0], PLAIN, **{slot: component(slot, method, **members)})


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        ({"energy": None}, "NoneType as its energy"),
        ({"lower_bound": np.zeros(3)}, "ndarray as its lower bound"),
        ({"lower_bound": np.nan}, "NaN as its lower bound"),
        ({"persistent": np.ones(3, bool)}, "shape"),
        ({"trace": (1.0, 2.0)}, "trace"),
    ],
)
def test_each_part_of_a_solution_is_checked(striped, fields, fault):
    def minimise(self, energy, start):
        return Solution(np.zeros(energy.shape, int), **{"energy": 0.0} | fields)

    with pytest.raises(ComponentError, match=f"The solver 'mine' .*{fault}"):
        fusekit.fuse(striped()[0], PLAIN, solver=component("solver", minimise))


def test_the_original_exception_is_kept_as_the_cause(striped):
    with pytest.raises(ComponentError) as caught:
        fusekit.fuse(striped()[0], PLAIN, activity=component("activity", lambda self, _: {}[1]))
    assert isinstance(caught.value.__cause__, KeyError)


def test_the_command_line_names_a_component_that_raises(cli, monkeypatch):
    def costs(self, evidence):
        raise Exception("no")

    monkeypatch.setattr(type(PLAIN.unary), "costs", costs)
    options = "--recipe", "mfcrf", "--set", "activity=sml", "--set", "prior=none", "--no-align"
    assert "The unary 'softmax' failed at test_plugins.py" in cli.error("run", "--sample", *options)


def test_a_class_without_its_method_is_refused():
    with pytest.raises(RecipeError, match=r"'mine' lacks measure\(\)"):
        PLAIN.replace(activity=type("Mine", (fusekit.Estimator,), {"__module__": __name__}))


def test_a_class_without_a_source_file_fuses_and_conforms(striped):
    cell = '''
class Steps(fusekit.Estimator):
    """Steps along each row."""
    gain: float = 1.0
    """Multiplies them."""
    def measure(self, patch):
        return self.gain * abs(np.diff(patch.gray, prepend=0))
'''
    notebook = {"__name__": "__notebook__", "fusekit": fusekit, "np": np}
    exec(cell, notebook)
    frames, _, labels = striped()
    fusion = fusekit.fuse(frames, PLAIN, activity=notebook["Steps"], settings={"activity.gain": 2})
    assert (fusion.labels == labels).mean() > 0.7
    testing.check(notebook["Steps"])


def test_parameters_of_many_types_survive_a_saved_recipe():
    class Side(enum.Enum):
        LEFT = "left"

    class Rich(type(PLAIN.unary)):
        limit: int | None = 5
        side: Side = Side.LEFT
        file: Path = Path("a/b")
        sizes: tuple[int, ...] = (1, 2)
        weights: dict[int, float] = fusekit.Field({1: 0.5})
        taps: np.ndarray = np.eye(2)

    assert describe(Rich(limit=None))["limit"] == "none"
    assert "saves" not in testing.failures(Rich(limit=None))


def test_a_table_can_be_given_as_text():
    assert PLAIN.set("activity", '{name = "sml", threshold = 1e+1}').activity[0].threshold == 10
    with pytest.raises(RecipeError, match="not a TOML table"):
        PLAIN.set("activity", "{name = sml}")


def test_the_reference_covers_every_hook_method_and_check():
    page = (ROOT / "docs/reference/hooks.md").read_text(encoding="utf-8")
    hooks = [name for name in vars(hookspecs) if name.startswith("fusekit_")]
    bases = [getattr(fusekit, name) for name in fusekit.__all__]
    bases = [base for base in bases if getattr(base, "kind", None) in testing.CHECKS]
    members = [n for b in bases for n in vars(b) if not re.match("_|model_|name|kind", n)]
    checks = [name for checks in testing.CHECKS.values() for name in checks.names()]
    assert len(bases) == len(hooks) - 1
    names = [*hooks, *(base.__name__ for base in bases), *members, *checks]
    assert [name for name in names if not re.search(rf"`{name}\b", page)] == []


def test_each_import_contract_can_fail(tmp_path):
    pytest.importorskip("importlinter")
    packages = [ROOT / "fusekit", *(path.parent for path in ROOT.glob("plugins/*/*/__init__.py"))]
    for package in packages:
        shutil.copytree(package, tmp_path / package.name, ignore=lambda *_: ["__pycache__"])
    shutil.copy(ROOT / ".importlinter", tmp_path)
    breaches = [
        ("Imports point one way", "fusekit.registry.discovery", "fusekit.bench"),
        ("Energies and solvers", "fusekit.solvers.argmin", "fusekit.frames.stack"),
        ("No package has", "fusekit.solvers.forms.tables", "fusekit.solvers.forms.polynomial"),
        ("Solvers build on", "fusekit.solvers.cuts.grid", "fusekit.solvers.messages.trws"),
        *(("Plugins use", package.name, "fusekit.mrf.grid") for package in packages[1:]),
        ("Plugins use", "fusekit_example.solver", "fusekit.registry.discovery"),
    ]
    for _, importer, imported in breaches:
        path = tmp_path / importer.replace(".", "/")
        with (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).open("a") as file:
            file.write(f"import {imported}\n")
    command = [Path(sys.executable).with_name("lint-imports"), "--no-cache"]
    wide = os.environ | {"COLUMNS": "200"}
    report = subprocess.run(command, cwd=tmp_path, env=wide, capture_output=True, text=True).stdout
    for contract, importer, imported in breaches:
        assert re.search(f"{contract}.* BROKEN", report)
        # Of a cycle, the report names only one import, by the modules' last names.
        assert contract == "No package has" or f"{importer} -> {imported} " in report
