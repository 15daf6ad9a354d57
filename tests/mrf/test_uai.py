import math
from pathlib import Path

import numpy as np
import pytest

from fusekit.errors import InputError, OutputError
from fusekit.mrf import Energy, uai
from fusekit.mrf.uai import read_uai, write_uai
from fusekit.mrf.words import OPENERS
from fusekit.outputs.originals import is_original
from fusekit.solvers.brute_force import all_energies
from tests.solvers.families import FAMILIES, models

MODEL = """MARKOV
3
2 3 1
4
1 0
2 1 0
3 0 1 2
0

2
0.5 2
6
1 0.25 0 1e-3 4 1
6
1 1 1 1 1 0.125
1
0.5
"""
# By variable 0 and then variable 1. The second factor lists them the other way round.
PRODUCTS = 0.5 * np.array([[0.5, 0, 2], [0.5, 2e-3, 0.25]])


@pytest.fixture
def read(tmp_path):
    def read_text(text):
        (tmp_path / "model.uai").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_uai(tmp_path / "model.uai")

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        MODEL,
        MODEL.replace("MARKOV", "BAYES"),
        "\ufeff" + MODEL.replace("\n", "\r\n"),
        MODEL.replace("\n", "\r"),
        " ".join(MODEL.split()),
        "\n\t" + MODEL.replace(" ", " \t\xa0"),
        MODEL.replace("1e-3", "+1.0E-03").replace(" 0 1e", " 0.0e+00 1e").replace("0.5", ".5"),
    ],
)
@pytest.mark.parametrize("batch", [3, uai.BATCH])
def test_the_last_variable_of_a_scope_varies_fastest(read, text, batch, monkeypatch):
    monkeypatch.setattr(uai, "BATCH", batch)
    assert np.exp(-all_energies(read(text)))[..., 0] == pytest.approx(PRODUCTS)


def test_entries_beyond_the_range_of_floats_are_not_taken_for_zero(read):
    energy = read("MARKOV 1 2 1 1 0 2 1e-4000 2e4000")
    assert energy.unary[0] == pytest.approx(4000 * math.log(10) * np.array([1, -1]) - [0, 0.693147])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "begins with MARKOV or BAYES"),
        (MODEL.encode("utf-16"), "plain text"),
        (b"\0" * 10**5, "a word has over"),
        (MODEL.replace("2 3 1", "2 0 1"), "label count of variable 1"),
        (MODEL.replace("2 1 0", "2 1 3"), "a variable of factor 1 .* 0 to 2, not '3'"),
        (MODEL.replace("2 1 0", "2 1 1"), "factor 1 names one variable twice"),
        (MODEL.replace("6\n1 0.25", "5\n1 0.25"), "factor 1 must begin with its size, 6, not '5'"),
        *[(MODEL.replace("0.125", x), f"factor 2 .* not '{x}'") for x in ("-1", "nan", "0,125")],
        (MODEL.removesuffix("0.5\n"), "ends before the table of factor 3"),
        (MODEL + "7", "'7' follows the last table"),
        ("MARKOV 3000000", "variables must be .* to 2,000,000"),
        ("MARKOV 2 2 99999999", "variable 1 must be .* to 50,000,000"),
        ("MARKOV 1 2 99999999", "factors must be .* to 10,000,000"),
        ("MARKOV 3 999 999 999 1 3 0 1 2", "limit of 100,000,000 entries"),
    ],
    ids=range(16),
)
def test_an_error_names_the_file_and_the_cause(read, text, message):
    with pytest.raises(InputError, match=f"model.uai: .*{message}"):
        read(text)


def test_a_mutated_file_is_a_model_or_an_input_error(read):
    rng, refused = np.random.default_rng(0), 0
    oddities = [b"-1", b"0", b"1", b"7", b"inf", b"1e", b"e9", b"1e" + b"9" * 400, b"9" * 5000]
    oddities += [b"\xff", "²".encode(), b"1_0", b"2.5", b"", b"#", b"33", b"1e-999"]
    for _ in range(1000):
        words = MODEL.encode().split()
        for place in rng.integers(len(words), size=rng.integers(1, 3)):
            words[place] = rng.choice([b"", words[place] + b" "]) + rng.choice(oddities)
        text = b" ".join(words)
        try:
            energy = read(text[: rng.integers(len(text))] if rng.random() < 0.1 else text)
        except InputError:
            refused += 1
        else:
            assert not math.isnan(energy.evaluate(np.zeros(energy.shape, int)))
    assert 500 < refused < 1000


UNTABULATED = {"segments": "RobustPotts", "dense": "DensePairs", "levels": "LevelCliques"}


@pytest.mark.parametrize("family", sorted(FAMILIES.keys() - UNTABULATED.keys()))
def test_a_written_model_reads_back_with_the_same_energies(family, tmp_path):
    for energy in models(family, 2):
        write_uai(energy, tmp_path / "model.uai")
        again = all_energies(read_uai(tmp_path / "model.uai"))
        assert again == pytest.approx(all_energies(energy), rel=1e-13, abs=1e-13)


def test_costs_whose_entries_would_underflow_survive_with_a_warning(tmp_path, caplog):
    energy = Energy([[699.0, 746.0, 1e5 + 0.25, -1e5, 1e300, np.inf]])
    write_uai(energy, tmp_path / "model.uai")
    assert read_uai(tmp_path / "model.uai").unary == pytest.approx(energy.unary, rel=1e-14)
    assert "other programs" in caplog.text


@pytest.mark.parametrize(("family", "term"), UNTABULATED.items())
def test_a_term_without_tables_is_refused_and_leaves_no_file(family, term, tmp_path):
    with pytest.raises(OutputError, match=f"{term} has no cost tables"):
        write_uai(models(family, 1)[0], tmp_path / "model.uai")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["m.LG", *(f"m.uai{each}" for each in OPENERS), "m.lg.GZ"])
def test_a_model_is_written_as_its_name_says(cli, name):
    Path("plain.uai").write_text(MODEL)
    energy, written = read_uai("plain.uai"), []
    for _ in range(2):
        write_uai(energy, name)
        written.append(Path(name).read_bytes())
    assert written[0] == written[1]
    assert all_energies(read_uai(name)) == pytest.approx(all_energies(energy))
    assert not is_original(Path(name))
