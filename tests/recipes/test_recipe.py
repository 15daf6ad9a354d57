import random

import pytest

from fusekit import Recipe
from fusekit.errors import RecipeError
from fusekit.registry import discovery

MFCRF = Recipe.load("mfcrf")
MINE = """\
# Fewer seams, à la carte
extends = "mfcrf"
noise = 3

[unary]
temperature = 128

[activity.sml]
radius = 2
"""


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "mine.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return Recipe.load(path)

    return load


@pytest.mark.parametrize("name", sorted(discovery.installed().names("recipe")))
def test_a_resolved_recipe_loads_as_itself(load, name):
    assert load(Recipe.load(name).to_toml()) == Recipe.load(name)


def test_extending_changes_only_what_is_given(load):
    expected = MFCRF.set("unary.temperature", 128).set("activity.sml.radius", 2)
    assert load(MINE) == expected.replace(name="mine", description="", noise=3)


def test_a_parent_file_is_found_beside_its_child(load, tmp_path):
    (tmp_path / "parent.toml").write_text(MINE, encoding="utf-8")
    child = load('extends = "parent.toml"\nprior = []')
    assert (child.unary.temperature, child.prior) == (128, ())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_files_as_editors_save_them(load, encoding, newline):
    assert load(MINE.replace("\n", newline).encode(encoding)) == load(MINE)


def test_settings():
    assert [e.band for e in MFCRF.set("activity.band", "gray").activity] == ["gray", "gray"]
    assert [e.band for e in MFCRF.set("activity.ica.band", "gray").activity] == ["gray", "low"]
    assert [e.name for e in MFCRF.set("activity.name", "dct").activity] == ["dct", "sml"]
    assert [e.name for e in MFCRF.set("activity", "sml+dct").activity] == ["sml", "dct"]
    assert MFCRF.set("prior", "none").prior == ()
    assert MFCRF.set("prior.weight", "2.5").prior[0].weight == 2.5
    assert [c.name for c in MFCRF.set("solver.candidates", "maxflow").solver.candidates] == [
        "maxflow"
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('solvr = "grid"', "Did you mean 'solver'"),
        ('solver = "gird"', "Did you mean 'grid'"),
        ('extends = "mfcfr"', "Did you mean 'mfcrf'"),
        ("unary = {name = 'softmax', temprature = 1}", "Did you mean 'temperature'"),
        ("unary.temperature = 0", "'temperature'.*greater"),
        ("unary.temperature = nan", "'temperature'"),
        ("noise = -1", "noise"),
        ("solver = 3", "name of a solver"),
        ('extends = "mine.toml"', "extends itself"),
        ("format = 3", "format 3"),
        ("solver = ", "line 1|end of document"),
        (MINE.encode("utf-16"), "UTF-8"),
    ],
)
def test_mistakes_are_named(load, text, message):
    with pytest.raises(RecipeError, match=f"mine.toml: .*(?:{message})"):
        load(text)


def test_mutated_files_load_or_raise_a_recipe_error(load):
    rng = random.Random(0)
    values = ["-1", "1e999", "nan", '""', "[]", "[[]]", "{}", "true", "1979-05-27", "9" * 400]
    values += ['{name = "auto"}', "{name = 1}", '"a\\u0000b"', '["sml", 2]', '"' + "x" * 999 + '"']
    outcomes = set()
    for _ in range(600):
        lines = rng.choice([MINE, MFCRF.to_toml()]).splitlines()
        at = rng.randrange(len(lines))
        cut = rng.randint(0, len(lines[at]))
        lines[at] = rng.choice(
            [
                f"{lines[at].partition('=')[0]} = {rng.choice(values)}",
                lines[at][:cut] + rng.choice('[]{}"=.,#\0') + lines[at][cut + 1 :],
                rng.choice(lines),
                "",
            ]
        )
        try:
            outcomes.add(type(load("\n".join(lines))))
        except RecipeError:
            outcomes.add(RecipeError)
    assert outcomes == {Recipe, RecipeError}
