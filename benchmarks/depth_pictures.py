"""Draws the pictures of docs/photography/depth.md from the sample."""

import tempfile
from pathlib import Path

import cv2
import numpy as np
import tifffile
import trimesh
from matplotlib.figure import Figure
from PIL import Image as Pillow
from scipy.spatial.transform import Rotation

from fusekit import fuse, open_stack
from fusekit.arrays import Image
from fusekit.imaging.resampling import shrink
from fusekit.outputs.job import Outputs, write_fusion
from fusekit.outputs.result import Options
from fusekit.sample import sample_paths

IMAGES = Path(__file__).parents[1] / "docs" / "images"


def mesh_picture(path: Path, degrees: tuple[float, float]) -> Image:
    """The triangles from back to front, each in the texture's colour at its middle."""
    mesh = trimesh.load_mesh(path)
    turned = Rotation.from_euler("yx", degrees, degrees=True).apply(np.array(mesh.vertices))
    corners = (turned[:, :2] * [900, -900] + [600, 450]).round().astype(np.int32)[mesh.faces]
    texture = mesh.visual.material.baseColorTexture
    colours = trimesh.visual.uv_to_color(mesh.visual.uv[mesh.faces].mean(axis=1), texture)
    picture = np.full((900, 1200, 3), 60, np.uint8)
    for face in turned[mesh.faces, 2].mean(axis=1).argsort():
        cv2.fillConvexPoly(picture, corners[face], colours[face, :3].tolist())
    return shrink(picture, 2)


def draw_maps(folder: Path) -> None:
    figure = Figure((13, 3.1), dpi=100, layout="constrained")
    preview, confidence, heights = figure.subplots(1, 3)
    preview.imshow(Pillow.open(folder / "preview.png"))
    confidence.imshow(Pillow.open(folder / "confidence.png"), cmap="gray", vmin=0, vmax=255)
    drawn = heights.imshow(tifffile.imread(folder / "depth.tif"), cmap="cividis")
    figure.colorbar(drawn, label="µm")
    titles = "--depth-preview", "--confidence", "--depth with --z-step 5um"
    for axes, title in zip((preview, confidence, heights), titles, strict=True):
        axes.set_title(title)
        axes.set_axis_off()
    figure.savefig(IMAGES / "depth.jpg")


def main() -> None:
    stack = open_stack(sample_paths())
    fusion = fuse(stack)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        names = {
            "depth": "depth.tif",
            "depth-preview": "preview.png",
            "confidence": "confidence.png",
            "mesh": "mesh.glb",
            "stereo": "pair.png",
        }
        paths = {kind: folder / each for kind, each in names.items()}
        write_fusion(fusion, stack, Outputs(folder / "1.tif", paths, Options(z_step=5)))
        anaglyph = {"stereo": folder / "anaglyph.png"}
        write_fusion(
            fusion, stack, Outputs(folder / "2.tif", anaglyph, Options(stereo_layout="anaglyph"))
        )
        draw_maps(folder)
        views = [mesh_picture(paths["mesh"], degrees) for degrees in ((-30, 10), (20, -40))]
        Pillow.fromarray(np.hstack(views)).save(IMAGES / "mesh.jpg", quality=85)
        pairs = [np.array(Pillow.open(path)) for path in (paths["stereo"], anaglyph["stereo"])]
        Pillow.fromarray(np.hstack(pairs)).save(IMAGES / "stereo.jpg", quality=85)
        # At half the size, since a GIF is large.
        small = open_stack([shrink(image, 2) for image in stack.images()])
        outputs = Outputs(folder / "3.tif", {"rock": IMAGES / "rock.gif"})
        write_fusion(fuse(small), small, outputs, overwrite=True)


if __name__ == "__main__":
    main()
