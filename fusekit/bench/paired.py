"""Comparing methods case by case. In each array, a row is a method and higher is better."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fusekit.arrays import Floats, Mask

CONFIDENCE = 0.95


class Places(NamedTuple):
    """On how many cases a method was the best, and the second best."""

    first: int
    second: int


class Difference(NamedTuple):
    """A mean difference. Its confidence interval is `mean` ± `margin`, if it has one."""

    mean: float
    margin: float | None


def places(merits: Floats) -> list[Places]:
    """Methods that tie share the higher place, so after two firsts nobody is second.

    >>> places(np.array([[3, 1, 2], [2, 2, 2], [1, 3, 0]]))
    [Places(first=2, second=0), Places(first=1, second=2), Places(first=1, second=0)]
    """
    ahead = (merits[None] > merits[:, None]).sum(axis=1)
    return [Places(int((own == 0).sum()), int((own == 1).sum())) for own in ahead]


def finite_cases(merits: Floats) -> Mask:
    """The cases to average: those on which no method is infinite, unless it is so on all.

    One perfect result would otherwise make its method the best, whatever it did on the rest.
    """
    finite = np.isfinite(merits)
    usable: Mask = np.asarray(finite[finite.any(axis=1)].all(axis=0))
    return usable if usable.any() else ~usable


def _differences(values: Floats, reference: Floats) -> Floats:
    """Two perfect scores differ by nothing."""
    found: Floats = np.subtract(values, reference, np.zeros(len(values)), where=values != reference)
    return found


def paired_difference(values: Floats, reference: Floats) -> Difference | None:
    """The mean of `values - reference`, with Student's t interval."""
    differences = _differences(values, reference)
    if np.isposinf(differences).any() and np.isneginf(differences).any():
        return None
    if len(values) < 2 or not np.isfinite([values, reference]).all():
        return Difference(float(differences.mean()), None)
    from scipy.special import stdtrit

    error = differences.std(ddof=1) / np.sqrt(len(differences))
    margin = stdtrit(len(differences) - 1, (1 + CONFIDENCE) / 2) * error
    return Difference(float(differences.mean()), float(margin))


def wilcoxon_p(values: Floats, reference: Floats) -> float:
    """The two-sided signed-rank test. It uses only ranks, so an infinite score counts too."""
    from scipy.stats import wilcoxon

    differences = np.nan_to_num(_differences(values, reference))
    differences = differences[differences != 0]
    return float(wilcoxon(differences).pvalue) if len(differences) else 1.0


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values, corrected for their number by Holm's step-down method (1979).

    >>> holm([0.01, 0.04, 0.03])
    [0.03, 0.06, 0.06]
    """
    order = np.argsort(p_values)
    raised = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return [min(1.0, float(p)) for p in raised[np.argsort(order)]]
