import av
import numpy as np
import pytest
from scipy import ndimage

from fusekit import FusekitError, fuse, open_stack
from fusekit.io import profiles
from fusekit.io.reading import read_header

# By the code in H.273: the weights of red and blue.
MATRICES = {1: (0.2126, 0.0722), 6: (0.299, 0.114), 9: (0.2627, 0.0593)}


def write_video(path, frames, codec="libx264", matrix=1, full=False, bits=8, turn=0, **tags):
    """The conversion to YCbCr is done here, so that FFmpeg is not checked against itself."""
    layout = "yuv444p" if bits == 8 else "yuv444p10le"
    options = {"movflags": "faststart"} if path.suffix == ".mp4" else {}
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream(codec, 25, options={"crf": "6", "g": "7"})
        stream.height, stream.width, stream.pix_fmt = *frames[0].shape[:2], layout
        for name, value in ({"colorspace": matrix, "color_range": 1 + full} | tags).items():
            setattr(stream.codec_context, name, value)
        if turn:
            stream.set_display_rotation(turn)
        red, blue = MATRICES[matrix]
        for rgb in frames:
            y = rgb @ [red, 1 - red - blue, blue]
            chroma = (rgb[..., 2] - y) / (2 - 2 * blue), (rgb[..., 0] - y) / (2 - 2 * red)
            y, gain = (y, 1) if full else (16 + y * 219 / 255, 224 / 255)
            planes = np.rint(np.array([y, *(128 + gain * c for c in chroma)]) * 2 ** (bits - 8))
            frame = av.VideoFrame(stream.width, stream.height, layout)
            for plane, values in zip(
                frame.planes, planes.astype("u1" if bits == 8 else "<u2"), strict=True
            ):
                padding = plane.line_size // values.itemsize - stream.width
                plane.update(np.pad(values, ((0, 0), (0, padding))))
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.fixture(scope="module")
def sweep(striped):
    """Four focuses, each held for five frames."""
    frames, sharp, _ = striped(4, (96, 128))
    return [each for each in frames for _ in range(5)], sharp


@pytest.mark.parametrize("suffix", ["mp4", "mov", "mkv", "avi", "mts"])
def test_each_focus_counts_once_and_can_be_read_in_any_order(tmp_path, sweep, suffix):
    stored = read_header(write_video(tmp_path / f"a.{suffix}", sweep[0]))
    assert len(stored) == 4
    for at in (3, 0, 2, 1, 3):
        assert np.abs(stored[at].load() - sweep[0][5 * at].astype(int)).mean() < 2


def test_a_video_is_fused(tmp_path, sweep):
    image = fuse(write_video(tmp_path / "a.mp4", sweep[0]), "sml-only").image
    assert np.abs(image - sweep[1].astype(int)).mean() < 5


@pytest.mark.parametrize(
    "coding",
    [
        {"matrix": 1},
        {"matrix": 6},
        {"full": True},
        {"matrix": 6, "full": True},
        {"matrix": 9, "bits": 10},
    ],
)
def test_its_own_colours(tmp_path, sweep, coding):
    colours = [(200, 30, 40), (20, 180, 60), (30, 40, 220), (250, 250, 250), (5, 5, 5)]
    frames = [each.copy() for each in sweep[0][::5]]
    for frame in frames:
        frame[:16, :80] = np.repeat(colours, 16, axis=0)
    image = read_header(write_video(tmp_path / "a.mkv", frames, **coding))[0].load()
    assert image.dtype == ("u2" if "bits" in coding else "u1")
    assert np.abs(image[8, 8:80:16] * (255 / np.iinfo(image.dtype).max) - colours).max() < 2.5


def test_hdr_gets_a_profile(tmp_path, sweep):
    path = write_video(tmp_path / "a.mp4", sweep[0][::5], color_primaries=9, color_trc=18)
    assert read_header(path)[0].metadata.icc == profiles.from_code_points(9, 18)


@pytest.mark.skipif(not hasattr(av.VideoStream, "set_display_rotation"), reason="PyAV is too old")
@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_it_is_upright(tmp_path, sweep, quarters):
    path = write_video(tmp_path / "a.mov", sweep[0][::5], turn=90 * quarters)
    upright = np.rot90(sweep[0][0], quarters).astype(int)
    assert np.abs(read_header(path)[0].load() - upright).mean() < 2


@pytest.mark.parametrize("suffix", ["mp4", "mov", "mkv", "avi"])
@pytest.mark.parametrize("share", [0.01, 0.4, 0.7])
def test_truncation(tmp_path, sweep, capfd, suffix, share):
    path = write_video(tmp_path / f"cut.{suffix}", sweep[0])
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(FusekitError, match=r"cut\.\w+: .*(truncated|no video|no frames)"):
        open_stack(path)
    assert not capfd.readouterr().err


def test_a_list_of_other_files_is_not_followed(tmp_path, sweep, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "other.mkv", sweep[0])
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile other.mkv\n")
    with pytest.raises(FusekitError, match="not a readable"):
        open_stack(tmp_path / "a.mp4")


def test_a_still_video_is_refused(tmp_path, sweep):
    with pytest.raises(FusekitError, match="the focus does not change"):
        open_stack(write_video(tmp_path / "a.mp4", sweep[0][:5]))


def test_a_folder_of_photographs_passes_over_a_video(tmp_path, sweep):
    from PIL import Image

    write_video(tmp_path / "clip.mp4", sweep[0])
    assert len(open_stack(tmp_path)) == 4
    for name in "ab":
        Image.fromarray(sweep[1]).save(tmp_path / f"{name}.png")
    assert len(open_stack(tmp_path)) == 2


def test_a_batch_takes_only_the_videos_that_are_sweeps(cli, tmp_path, sweep):
    (card := tmp_path / "card").mkdir()
    write_video(card / "sweep.mp4", sweep[0])
    write_video(card / "still.mp4", sweep[0][:5])
    wide = ndimage.gaussian_filter(
        np.random.default_rng(0).normal(128, 150, (96, 700, 3)), (2, 2, 0)
    )
    write_video(card / "pan.mp4", [wide[:, at : at + 128] for at in range(0, 500, 25)])
    (card / "cut.mp4").write_bytes((card / "sweep.mp4").read_bytes()[:100])
    result = cli("batch", "card", "-o", "out", "--dry-run")
    assert [line.split(":")[0] for line in result.stdout.splitlines()] == ["cut", "sweep"]
    assert result.stderr.count("is a video, and no sweep of focus") == 2
