"""No option replaces an original, and `--overwrite` replaces all that fusekit made."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from fusekit import Editor, FusekitError, Recipe, open_stack
from fusekit.io import writing
from fusekit.io.formats import Writer
from fusekit.outputs import job
from fusekit.outputs.job import Outputs, run_job
from fusekit.outputs.kinds import KINDS

QUICK = ("--recipe", "mfcrf", "--no-align")
RELEASED = Path(__file__).parents[1] / "batch" / "released"


@pytest.fixture
def shoot(cli, striped, in_process):
    """Fills the folder `fly`, anew at each call."""

    def fill(count=3, stem="img", suffix="jpg"):
        shutil.rmtree("fly", ignore_errors=True)
        Path("fly").mkdir()
        for number, frame in enumerate(striped(count)[0]):
            Image.fromarray(frame).save(f"fly/{stem}{number}.{suffix}")
        return sorted(Path("fly").iterdir())

    fill()
    return fill


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def refused(cli, *command):
    before = contents()
    error = cli.error(*command, "--overwrite")
    assert contents() == before
    return error


def test_the_first_frame_of_a_pattern_is_not_the_output(cli, shoot):
    assert "An original is never replaced" in refused(cli, "run", *QUICK, "-o", *shoot())
    assert "--overwrite" not in cli.error("run", *QUICK, "-o", *shoot())


@pytest.mark.parametrize("victim", ["stack.tif", "cut.jpg", "nameless", "scope.nd2", "cat.gif"])
@pytest.mark.parametrize(
    "command",
    [
        ("run", "fly", *QUICK, "--save-recipe"),
        ("learn-ica", "-o"),
        ("learn-patterns", "-o"),
        ("solve", "m.uai", "-o"),
        ("bench", "m.uai", "--solvers", "argmin", "--csv"),
    ],
    ids=lambda command: command[0],
)
def test_no_command_replaces_an_original(cli, shoot, command, victim):
    Path("m.uai").write_text("MARKOV 1 2 1 1 0 2 1 2")
    tifffile.imwrite("stack.tif", np.zeros((5, 8, 8), np.uint16))
    Path("cut.jpg").write_bytes(Path("fly/img0.jpg").read_bytes()[:30])
    shutil.copy("fly/img0.jpg", "nameless")
    Path("scope.nd2").write_bytes(bytes(range(256)))
    Image.new("P", (8, 8)).save("cat.gif")
    assert f"{victim}: fusekit did not make" in refused(cli, *command, victim)


def test_a_link_to_an_original_is_not_written_through(cli, shoot):
    shutil.copy("fly/img0.jpg", "photo.jpg")
    Path("link.jpg").symlink_to("photo.jpg")
    assert "never replaced" in refused(cli, "run", "fly", *QUICK, "-o", "link.jpg")


def test_a_batch_spares_a_photograph_with_the_name_of_a_stack(cli, shoot):
    photograph = Path(shutil.copy("fly/img0.jpg", "fly.jpg")).read_bytes()
    error = refused(cli, "batch", ".", "-o", ".", "--format", "jpg", *QUICK)
    assert "fly.jpg: fusekit did not make" in error
    assert Path("fly.jpg").read_bytes() == photograph


def test_the_editor_spares_another_stack(cli, shoot):
    tifffile.imwrite("b.tif", np.zeros((5, 8, 8), np.uint16))
    editor = Editor("fly", Recipe.load("mfcrf").unaligned())
    with editor, pytest.raises(FusekitError, match="never replaced"):
        editor.save("b.tif", overwrite=True)
    assert tifffile.imread("b.tif").shape == (5, 8, 8)


def test_every_kind_of_output_is_replaced_on_request(cli, shoot):
    kinds = [word for kind in KINDS for word in (f"--{kind.name}", kind.name + kind.suffix)]
    others = ["--stages", "s.pdf", "--depth", "d.ome.tif", "--z-step", "2um"]
    for options in (["-o", "a.png", *kinds], ["-o", "a.bmp", *others]):
        cli.json("run", "fly", *QUICK, *options)
        assert "Pass --overwrite" in cli.error("run", "fly", *QUICK, *options)
        cli.json("run", "fly", *QUICK, *options, "--overwrite")


def test_results_of_the_first_release_are_replaced_on_request(cli, shoot):
    results = [path for path in RELEASED.glob("[oj]*/*.*") if path.is_file()]
    assert {path.suffix for path in results} >= {".png", ".jpg", ".tif"}
    for path in results:
        cli.json("run", "fly", *QUICK, "-o", shutil.copy(path, path.name), "--overwrite")
        assert Path(path.name).read_bytes() != path.read_bytes()


def test_a_format_without_a_signature_goes_by_the_users_word(cli, shoot, monkeypatch):
    class Unsigned(Writer):
        """PNG with no metadata."""

        suffixes = (".png",)

        def write(self, path, images, metadata):
            Image.fromarray(images[0].squeeze()).save(path)

    monkeypatch.setattr(writing, "writer_for", lambda path: Unsigned())
    frames = shoot(suffix="png")
    for _ in range(2):
        cli.json("run", "fly", *QUICK, "-o", "out.png", "--overwrite")
    assert "never replaced" in refused(cli, "run", *QUICK, "-o", *frames)


ALIGNING = {
    "run": (("run", "fly", *QUICK, "-o", "fly.png", "--aligned", "fly-aligned"), "fly-aligned"),
    "batch": (("batch", "fly", *QUICK, "-o", "out", "--aligned"), "out/fly-aligned"),
}


@pytest.mark.parametrize(("command", "folder"), ALIGNING.values(), ids=ALIGNING)
def test_aligned_frames_take_the_place_of_the_old_ones(cli, shoot, command, folder):
    shoot(5, "old")
    cli.json(*command)
    tifffile.imwrite(f"{folder}/0007-mine.tif", np.zeros((8, 8), np.uint8))
    shoot(4, "new")
    cli.json(*command, "--overwrite")
    names = sorted(path.name for path in Path(folder).iterdir())
    assert names == [*(f"000{n}-new{n}.tif" for n in range(4)), "0007-mine.tif"]


@pytest.mark.parametrize("stem", ["img", "new"])
@pytest.mark.parametrize(("command", "folder"), ALIGNING.values(), ids=ALIGNING)
def test_a_changed_aligned_frame_is_kept(cli, shoot, command, folder, stem):
    cli.json(*command)
    with tifffile.TiffFile(f"{folder}/0001-img1.tif", mode="r+") as file:
        file.pages.first.tags["XResolution"].overwrite((300, 1))
    shoot(4, stem)
    assert "0001-img1.tif: this file may have been edited" in refused(cli, *command)


def test_old_aligned_frames_are_not_removed_unasked(cli, shoot):
    cli.json("run", "fly", *QUICK, "--aligned", "layers")
    shoot(3, "new")
    assert "Pass --overwrite" in cli.error("run", "fly", *QUICK, "--aligned", "layers")
    assert "also an input" in refused(cli, "run", "layers", *QUICK, "--aligned", "layers")


def test_only_the_files_that_were_agreed_to_are_replaced(cli, shoot):
    recipe = Recipe.load("mfcrf").unaligned()
    outputs = Outputs(Path("a.png"), {"aligned": Path("layers")})
    run_job([open_stack("fly")], recipe, outputs)
    with Path("layers/0002-img2.tif").open("ab") as file:
        file.write(b"changed")
    series = [open_stack(shoot(2))]
    listed = job.existing_files(series, recipe, outputs)
    assert [(file.path.name, file.refusal, file.changed) for file in listed] == [
        ("a.png", None, False),
        *((f"000{n}-img{n}.tif", None, n == 2) for n in range(3)),
    ]
    paths = [file.path for file in listed]
    for agreed in (True, paths[1:], paths[:-1]):
        with pytest.raises(FusekitError):
            run_job(series, recipe, outputs, agreed)
    run_job(series, recipe, outputs, paths)
    assert len(contents("layers")) == 2


@pytest.mark.parametrize("kind", ["png", "jpg", "tif"])
def test_a_batch_tells_a_changed_result_without_a_record(cli, shoot, kind):
    batch, result = ("batch", "fly", "-o", ".", "--format", kind, *QUICK), Path(f"fly.{kind}")
    cli.json("run", "fly", "--recipe", "mean", "-o", result)
    unchanged = result.read_bytes()
    with Image.open(result) as picture:
        picture.verify()
    assert [each["status"] for each in cli.json(*batch, "--overwrite")] == ["fused"]
    shutil.rmtree(".fusekit-batch")
    # One bit of the pixels, so that the signature stays.
    changed = bytearray(unchanged)
    changed[-100] ^= 1
    result.write_bytes(changed)
    assert f"{result}: this file may have been edited" in cli.error(*batch, "--overwrite")
    assert result.read_bytes() == changed
    cli.json("run", "fly", *QUICK, "-o", result, "--overwrite")
