"""`fusekit score`."""

from pathlib import Path
from typing import Annotated

import typer

from fusekit.cli.options import JsonFlag
from fusekit.cli.terminal import print_json
from fusekit.pipeline import scoring

ProtocolOption = Annotated[
    str | None,
    typer.Option(metavar="stackmff", help="Score in gray, with the SSIM of the StackMFF papers."),
]


def score(
    sources: Annotated[list[Path], typer.Argument(metavar="SOURCE...", help="The frames.")],
    fused: Annotated[Path, typer.Option(metavar="FILE", help="The image to score.")],
    truth: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The ideal result, for PSNR and SSIM.")
    ] = None,
    metrics: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Names, or 'all'; see `fusekit list metrics`."),
    ] = None,
    depth: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The method's depth or decision map.")
    ] = None,
    true_depth: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The true depth, in any units.")
    ] = None,
    protocol: ProtocolOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Score a fused image against its sources."""
    chosen = scoring.choose_metrics(",".join(metrics or ()), depth=depth is not None)
    scores = scoring.score(
        sources, fused, truth, chosen, depth=depth, true_depth=true_depth, protocol=protocol
    )
    if as_json:
        print_json(scores)
        return
    width = max(map(len, scores))
    for metric, value in zip(chosen, scores.values(), strict=True):
        direction = "" if metric.better == "higher" else f"  ({metric.better} is better)"
        print(f"{metric.name:{width}}  {'-' if value is None else f'{value:.4f}{direction}'}")
