"""`fusekit score`."""

from pathlib import Path
from typing import Annotated

import typer

from fusekit.cli.options import JsonFlag
from fusekit.cli.terminal import print_json
from fusekit.io.opening import open_frames
from fusekit.pipeline import scoring

ProtocolOption = Annotated[
    str | None,
    typer.Option(
        metavar="gray|stackmff", help="Score in gray; or also with the StackMFF papers' SSIM."
    ),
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
    names = ",".join(metrics or ())
    known = {each.name: each for each in scoring.choose_metrics(names, depth=depth is not None)}
    scores = scoring.score(
        sources, fused, truth, names, depth=depth, true_depth=true_depth, protocol=protocol
    )
    if as_json:
        print_json(scores)
        return
    width = max(map(len, scores))
    is_stack = len(open_frames(sources, without=[fused, truth] if truth else [fused])) > 2
    for name, value in scores.items():
        metric = known[name]
        remark = "" if metric.better == "higher" else f"  ({metric.better} is better)"
        if is_stack and metric.made_for == "pairs":
            remark += "  (made for pairs; it ranks stacks wrongly)"
        print(f"{name:{width}}  {'-' if value is None else f'{value:.4f}{remark}'}")
