"""Glints, background noise, faint texture and alignment, on held-out rendered scenes."""

import sys

import numpy as np
from scipy import ndimage

from benchmarks.stack_quality import HELD_OUT_SEED
from fusekit import Recipe, fuse, open_stack
from fusekit.pipeline.preparation import prepare
from fusekit.registration.fitting import corners, move
from fusekit.synthetic import SCENES, Scene, Surface, render, scene

N_FRAMES, NOISE = 10, 2.0


def glint_area() -> float:
    """The area above mid-gray, as a share of that in the frame where each glint is smallest."""
    stack = render(scene("beads", HELD_OUT_SEED), N_FRAMES)
    glints = ndimage.binary_dilation(stack.truth[..., 1] > 200, iterations=14)
    places, count = ndimage.label(glints)
    *frames, fused = (
        ndimage.sum_labels(image[..., 1] > 128, places, range(1, count + 1))
        for image in (*stack.frames, fuse(stack.frames).image)
    )
    ratios = fused / np.min(frames, axis=0)
    return float(ratios[np.abs(ratios - 1).argmax()])


def background_and_texture() -> tuple[float, float]:
    """Noise left on a plain half, and the contrast kept of a texture as faint as the noise."""
    shape, rng = (400, 600), np.random.default_rng(HELD_OUT_SEED)
    grain = ndimage.gaussian_filter(rng.normal(size=shape), 1)
    levels = 120 + NOISE * grain / grain.std() * (np.arange(shape[1]) >= 300)
    colour, everywhere = np.dstack([(levels / 255) ** 2.2] * 3), np.ones(shape, np.float32)
    surface = Surface(colour.astype(np.float32), everywhere, everywhere * 4 / (N_FRAMES - 1))
    stack = render(Scene([surface], 0), N_FRAMES, noise=NOISE)
    fused, truth = fuse(stack.frames).image - 120.0, stack.truth - 120.0
    kept = (fused * truth)[:, 320:].sum() / (truth**2)[:, 320:].sum()
    return float(fused[:, :280].std() / NOISE), float(kept)


def alignment_errors(name: str, breathing: float) -> tuple[float, float]:
    """In the worst frame: the mean error over the picture, and the error at its worst corner."""
    camera = {"breathing": breathing, "shake": 2, "flicker": 0.03, "seed": HELD_OUT_SEED}
    stack = render(scene(name, HELD_OUT_SEED), N_FRAMES, **camera)
    aligned = prepare(open_stack(stack.frames), Recipe().replace(prepare="align"))
    rows, columns = aligned.shape
    points = np.r_[corners(aligned.shape), np.mgrid[:columns:20, :rows:20].reshape(2, -1).T]
    to_truth, errors = np.linalg.inv(stack.transforms[aligned.reference.number]), []
    for frame in aligned.frames:
        found = np.stack(frame.warp(*points.T), axis=-1)
        errors.append(
            np.hypot(*(found - move(stack.transforms[frame.number] @ to_truth, points)).T)
        )
    return float(np.mean(errors, axis=1).max()), float(np.max(errors))


def main() -> int:
    glint, (noise, texture) = glint_area(), background_and_texture()
    print("| Measure | Result |\n|---|---|")
    print(f"| Area of the worst of 30 glints, against its sharpest frame | {glint:.2f} |")
    print(f"| Noise of a plain background, against one frame | {noise:.2f} |")
    print(f"| Contrast kept of a texture as faint as the noise | {texture:.2f} |")
    worst = 0.0
    for breathing in (0.03, 0.16):
        mean, corner = np.max([alignment_errors(name, breathing) for name in SCENES], axis=0)
        worst = max(worst, corner)
        print(
            f"| Worst frame's misalignment at {breathing:.0%} breathing: mean, worst corner "
            f"| {mean:.2f} px, {corner:.2f} px |"
        )
    return 0 if abs(glint - 1) <= 0.25 and noise <= 0.6 and worst <= 0.3 else 1


if __name__ == "__main__":
    sys.exit(main())
