"""Data sets as they are published: stray maps, true depth, and results by method and data set."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fusekit import Method, Recipe, Step, score
from fusekit.bench import Case, bench
from fusekit.bench.cases import data_sets, find_cases
from fusekit.bench.external import find_external
from fusekit.io.writing import write_image
from fusekit.outputs.result import SIGNED
from fusekit.synthetic import render, scene


def touch(root, names):
    for name in names.split():
        (path := root / name.replace("+", " ")).parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return root


def write(files):
    for name, image in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        write_image(Path(name), image)


@pytest.mark.parametrize(
    ("names", "depths"),
    [
        ("0.png 1.png 2.png depth.png truth.png", ["depth.png"]),
        ("f1.png f2.png f3.png Depth_GT.tif mask.png preview.jpg", ["Depth_GT.tif"]),
        ("img.png img2.png img3.png disparity.pfm", ["disparity.pfm"]),
        ("near.png mid.png far.png gt-depth-map.png", ["gt-depth-map.png"]),
        ("frames/0.png frames/1.png frames/2.png depth.npy", ["depth.npy"]),
        ("s/0.png s/1.png s/2.png truth.png depth.png mask.png", ["depth.png"]),
        ("1-A.png 1-B.png 1-C.png 1-depth.png 2-A.png 2-B.png 2-C.png", ["1-depth.png", None]),
        (
            "dof/a/0.png dof/a/1.png dof/a/2.png AiF/a.png depth/a.png raw_depth/a.png",
            ["depth/a.png"],
        ),
    ],
)
def test_a_map_is_never_a_frame_and_depth_is_the_truth_of_its_case(tmp_path, names, depths):
    cases = find_cases(root := touch(tmp_path / "shoot", names))
    assert [len(case.frames) for case in cases] == [3] * len(depths)
    assert [case.depth for case in cases] == [name and root / name for name in depths]


def test_a_depth_map_that_fusekit_made_is_no_truth(tmp_path):
    write_image(touch(tmp_path, "0.png 1.png") / "depth.png", np.zeros((8, 8), np.uint8), SIGNED)
    (case,) = find_cases(tmp_path)
    assert (len(case.frames), case.depth) == (2, None)


@pytest.mark.parametrize("given", ["", "Mobile Depth", "Road-MF"])
@pytest.mark.parametrize("results", ["", "DSIFT"])
def test_results_by_method_and_data_set(tmp_path, given, results):
    """The two data sets have scenes of the same names."""
    for place in ("Mobile+Depth", "Road-MF"):
        for n in (1, 2):
            frames = f"data/{place}/image+stack/{n}/"
            touch(tmp_path, f"{frames}0.png {frames}1.png data/{place}/AiF/{n}.jpg")
            touch(tmp_path, f"res/DSIFT/{place}/{n}.png res/U2Fusion/{place}/{n}.jpg")
    cases = find_cases(tmp_path / "data" / given, "stacks")
    expected = [None] * 2 if given else ["Mobile Depth"] * 2 + ["Road-MF"] * 2
    assert list(data_sets(cases).values()) == expected
    methods = find_external([(results, tmp_path / "res" / results)], cases, taken=[])
    assert [method.name for method in methods] == ["DSIFT", "U2Fusion"][: 1 if results else 2]
    for method in methods:
        found = [method.result(case).with_suffix("").parts[-3:] for case in cases]
        assert found == [(method.name, case.truth.parts[-3], case.truth.stem) for case in cases]


def test_stacks_that_are_each_in_a_folder_of_their_own_are_one_data_set(tmp_path):
    touch(tmp_path, "a/img/0.png a/img/1.png b/img/0.png b/img/1.png")
    assert data_sets(find_cases(tmp_path)) == {"a/img": None, "b/img": None}


def test_gray_results_and_depth_maps_of_another_program(cli, striped):
    for seed, name in enumerate(("a", "b")):
        frames, sharp, labels = striped(3, seed=seed)
        gray, depth = np.array(Image.fromarray(sharp).convert("L")), np.uint8(100 * labels)
        write({f"set/stacks/{name}/{at}.png": frame for at, frame in enumerate(frames)})
        write({f"set/AiF/{name}.png": sharp, f"set/depth/{name}.png": depth})
        write({f"res/net/set/{name}.png": gray, f"res/net/set/depth/{name}.png": 255 - depth})
    command = ("bench", "set", "--recipes", "sml-only", "--results", "res", "--repeats", "1")
    ours, theirs = cli.json(*command)[:2]
    assert 0.9 < ours["depth-corr"] < 1
    assert (theirs["recipe"], theirs["psnr"]) == ("net", None)
    assert "a.png is gray" in theirs["skipped"]

    options = ("--protocol", "stackmff", "--against", "sml-only", "--latex", "t.tex")
    rows = cli.json(*command, *options, "--save", "out")
    assert [row["protocol"] for row in rows] == ["stackmff"] * 4
    assert (rows[1]["ssim"], rows[1]["depth-corr"]) == pytest.approx((1, 1), abs=1e-4)
    expected = score(
        "set/stacks/a", "out/sml-only/stacks_a.png", "set/AiF/a.png", protocol="stackmff"
    )
    assert {name: rows[0][name] for name in expected} == expected
    assert "in gray" in Path("t.tex").read_text()
    assert "p-values against sml-only" in Path("t.tex").read_text()


def test_each_row_says_what_ran(striped):
    settings = {"prior.weight": 3, "solver.tolerance": 0.5, "activity": "sml"}
    options = {"recipes": "mfcrf,sml-only", "solvers": "trws,argmin", "metrics": "qg", "repeats": 1}
    rows = bench(striped()[0], settings=settings, **options)
    assert [row["settings"] for row in rows] == [
        "prior.weight=3 solver.tolerance=0.5 activity=sml",
        "prior.weight=3 activity=sml",
        "activity=sml",
    ]
    ran = Recipe().replace(**json.loads(rows[0]["components"]))
    assert (ran.prior[0].weight, ran.solver.name, ran.solver.tolerance) == (3, "trws", 0.5)
    for text in (rows.to_csv(), rows.to_latex()):
        assert "prior.weight=3 activity=sml" in text


def test_unaligned_frames_are_told_of_and_aligned_ones_are_the_same_for_all():
    class Middle(Method):
        def fuse(self, frames):
            return frames[len(frames) // 2]

    class Meddling(Step):
        """Makes every frame the middle one, which that one then explains perfectly."""

        def apply(self, stack):
            return stack.take([len(stack) // 2] * 2)

    view = scene("slope", seed=1, shape=(120, 160))
    cases = [Case(str(b), render(view, 3, blur=3, breathing=b).frames) for b in (0, 0.06)]
    options = {"metrics": "refocus", "repeats": 1}
    still, moving = rows = bench(cases, recipes=Middle, **options)
    assert still["warning"] is None
    assert "not aligned" in moving["warning"]
    assert "In 1 of 2 cases, the frames are not aligned" in rows.to_latex()

    honest = Recipe.load(Middle)
    meddling = honest.replace(name="meddling", prepare=[*honest.prepare, Meddling])
    aligned, other = bench(cases[1], recipes=[honest, meddling], align=True, **options)
    assert (aligned["warning"], aligned["aligned"]) == (None, True)
    assert other["refocus"] == aligned["refocus"] > moving["refocus"] + 1
    assert "only 2 of the 3 frames" in other["warning"]


def test_the_row_of_auto_says_which_recipe_was_chosen(striped):
    auto = Recipe.load("auto").replace(subject="sections")
    (row,) = bench(striped(3)[0], recipes=auto, metrics="qg", repeats=1)
    assert Recipe().replace(**json.loads(row["components"])).unary == Recipe.load("sections").unary
