"""What real sections keep, and what large jobs cost: `microscopy values|slide|plate|projection`.

Times leave out the start of Python, which would flatter the larger job of each pair.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
import zarr
from scipy import ndimage

import fusekit
from benchmarks.datasets import folder
from fusekit.batch.grouping import Split, find_groups
from fusekit.batch.running import run_batch
from fusekit.batch.task import Settings
from fusekit.io.opening import open_series
from fusekit.outputs.job import Outputs, run_job
from fusekit.runtime.allocator import reuse_freed_memory
from fusekit.synthetic import sections

# The most that the larger job may cost for each part of it, and a slide's peak memory.
SLIDE_RATIO, GIGABYTES, PLATE_RATIO, PROJECTION_RATIO = 1.3, 2.0, 1.2, 1.5
TILE, PLANES = 512, 5
COLUMNS = 24


def epithelium() -> np.ndarray:
    """Five planes through a real sheet, in 16 bits, mirrored so that they tile."""
    volume = tifffile.imread(folder("microscopy") / "epithelium.tif").astype(np.uint16) * 16
    volume = volume[np.linspace(6, 26, PLANES).astype(int)]
    volume = np.concatenate([volume, volume[:, ::-1]], axis=1)
    return np.concatenate([volume, volume[:, :, ::-1]], axis=2)


def write_slide(path: Path, side: int) -> Path:
    volume, starts = epithelium(), range(0, side, TILE)
    wrapped = np.pad(volume, [(0, 0), (0, TILE), (0, TILE)], "wrap")
    corners = [(y % volume.shape[1], x % volume.shape[2]) for y in starts for x in starts]
    tiles = (plane[y : y + TILE, x : x + TILE] for plane in wrapped for y, x in corners)
    layout = {"shape": (PLANES, side, side), "dtype": volume.dtype, "tile": (TILE, TILE)}
    fields = {"axes": "ZYX", "PhysicalSizeX": 0.2, "PhysicalSizeY": 0.2}
    tifffile.imwrite(path, tiles, **layout, bigtiff=True, metadata=fields)
    return path


def run(path: Path, repeats: int) -> tuple[float, float, float]:
    """The wall and CPU seconds of the quickest run from file to file, and the peak gigabytes."""
    reuse_freed_memory()
    fusekit.fuse(epithelium())
    costs, outputs = [], Outputs(path.with_name("fused.tif"))
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        run_job(open_series(path), fusekit.Recipe.load("auto"), outputs, overwrite=True)
        costs.append((time.perf_counter() - wall, time.process_time() - cpu))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    return *min(costs), peak


def lost_junctions(result: Path) -> float:
    """In a corner that spans four regions: the brightest tenth that is under 70% of the maximum."""
    image, top = tifffile.imread(result)[:4000, :4000], epithelium().max(axis=0)
    top = np.pad(
        top, [(0, side - own) for side, own in zip(image.shape, top.shape, strict=True)], "wrap"
    )
    return float((image < 0.7 * top)[top > np.quantile(top, 0.9)].mean())


def slide(root: Path, sides: tuple[int, int]) -> bool:
    print("| 16-bit planes | Time | CPU time | For a megapixel | Peak memory | Junctions lost |")
    print("|---" * 6 + "|")
    costs = []
    for side, repeats in zip(sides, (3, 1), strict=True):
        path = write_slide(root / "slide.ome.tif", side)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            wall, cpu, peak = pool.submit(run, path, repeats).result()
        lost = lost_junctions(root / "fused.tif")
        costs.append(1e6 * wall / side**2)
        print(
            f"| {PLANES} × {side:,}² | {wall:.2f} s | {cpu:.2f} s | {1000 * costs[-1]:.0f} ms "
            f"({costs[-1] / costs[0]:.2f}×) | {peak:.2f} GB | {lost:.2%} |",
            flush=True,
        )
    return costs[1] <= SLIDE_RATIO * costs[0] and peak <= GIGABYTES


def write_named(root: Path, volumes: list[np.ndarray]) -> None:
    for well, volume in enumerate(volumes):
        for channel, z in np.ndindex(volume.shape[:2]):
            place = f"r{well // COLUMNS + 1:02}c{well % COLUMNS + 1:02}f01p{z + 1:02}"
            tifffile.imwrite(root / f"{place}-ch{channel + 1}sk1fk1fl1.tiff", volume[channel, z])


def write_ome_tiff(root: Path, volumes: list[np.ndarray]) -> None:
    with tifffile.TiffWriter(root / "plate.ome.tif") as file:
        for volume in volumes:
            file.write(volume, metadata={"axes": "CZYX"})


def write_ome_zarr(root: Path, volumes: list[np.ndarray]) -> None:
    wells = [f"{chr(ord('A') + n // COLUMNS)}/{n % COLUMNS + 1}" for n in range(len(volumes))]
    attributes = {"plate": {"wells": [{"path": well} for well in wells]}}
    plate = zarr.create_group(root / "plate.ome.zarr", zarr_format=2, attributes=attributes)
    pyramid = {"axes": list("czyx"), "datasets": [{"path": "0"}]}
    for well, volume in zip(wells, volumes, strict=True):
        group = plate.create_group(well, attributes={"well": {"images": [{"path": "0"}]}})
        image = group.create_group("0", attributes={"multiscales": [pyramid]})
        image.create_array("0", data=volume, chunks=(1, 1, *volume.shape[2:]))


LAYOUTS = {"Operetta names": write_named, "OME-Zarr": write_ome_zarr, "OME-TIFF": write_ome_tiff}


def batch_seconds(root: Path, layout: str, count: int) -> float:
    rendered = np.array([sections(5, (128, 128), seed=seed).frames for seed in range(2)])
    with tempfile.TemporaryDirectory(dir=root) as scratch:
        (source := Path(scratch, "in")).mkdir()
        LAYOUTS[layout](source, [np.roll(rendered, n, axis=-1) + n // 128 for n in range(count)])
        output, began = Path(scratch, "out"), time.perf_counter()
        groups = find_groups(source, output, Split())
        outcomes = run_batch(groups, output, Settings(fusekit.Recipe.load("auto")), workers=1)
        seconds = time.perf_counter() - began
    assert [each.status for each in outcomes] == ["fused"] * count
    return seconds


def plate(root: Path, layouts: list[str]) -> bool:
    print(
        "| 2 channels × 5 × 128² a well | A well of 38 | A well of 384 | Ratio |\n|---|---|---|---|"
    )
    ratios = []
    for layout in layouts:
        # A batch of two stands for the start of the worker.
        start = min(batch_seconds(root, layout, 2) for _ in range(2))
        few, many = ((batch_seconds(root, layout, n) - start) / (n - 2) for n in (38, 384))
        ratios.append(many / few)
        print(
            f"| {layout} | {1000 * few:.0f} ms | {1000 * many:.0f} ms | {ratios[-1]:.2f} |",
            flush=True,
        )
    return max(ratios) <= PLATE_RATIO


def projection(root: Path) -> bool:
    print("| 30 × 2,048² in 16 bits | Reading with tifffile | `max` | Ratio |\n|---|---|---|---|")
    volume, ratios = np.random.default_rng(0).poisson(200, (30, 2048, 2048)).astype(np.uint16), []
    for name, compression in (("Uncompressed", None), ("Deflate", "zlib")):
        tifffile.imwrite(path := root / "stack.tif", volume, compression=compression)

        jobs = partial(tifffile.imread, path), partial(fusekit.fuse, path, "max")
        reading, projecting = (min(timeit.repeat(job, number=1, repeat=7)) for job in jobs)
        ratios.append(projecting / reading)
        print(f"| {name} | {reading:.3f} s | {projecting:.3f} s | {ratios[-1]:.2f} |", flush=True)
    return max(ratios) <= PROJECTION_RATIO


def values() -> bool:
    root = folder("microscopy")
    fused, top = (fusekit.fuse(root / "toxo.ome.tif", how).image[..., 0] for how in ("auto", "max"))
    peaks = top == ndimage.maximum_filter(top, 5)
    peaks &= top >= np.sort(top[peaks])[-35]
    dimmed = int((fused[peaks] < 0.8 * top[peaks]).sum())
    sheet = fusekit.fuse(root / "epithelium.tif").image
    published = tifffile.imread(root / "epithelium-projected.tif")
    likeness = np.corrcoef(sheet.ravel(), published.ravel())[0, 1]
    print("| Measure | Result |\n|---|---|")
    print(f"| Puncta of `toxo` under 80% of their peak | {dimmed} of {peaks.sum()} |")
    print(f"| Correlation of `epithelium` with its published projection | {likeness:.3f} |")
    return dimmed <= 2 and likeness >= 0.99


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["values", "slide", "plate", "projection"])
    parser.add_argument("--sides", nargs=2, type=int, default=(2_000, 20_000))
    parser.add_argument("--layouts", nargs="+", choices=LAYOUTS, default=list(LAYOUTS))
    args = parser.parse_args()
    if args.job == "values":
        return int(not values())
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        if args.job == "slide":
            return int(not slide(root, args.sides))
        return int(not (plate(root, args.layouts) if args.job == "plate" else projection(root)))


if __name__ == "__main__":
    sys.exit(main())
