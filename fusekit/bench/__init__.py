"""Comparing solvers, recipes and other programs' results on the same cases, and fitting."""

from fusekit.bench.cases import Case
from fusekit.bench.fitting import fit
from fusekit.bench.fitting.folds import Fit
from fusekit.bench.results import Results
from fusekit.bench.session import bench

__all__ = ["Case", "Fit", "Results", "bench", "fit"]
