"""Choosing each link's model of motion. A richer model has to earn its place."""

from collections.abc import Sequence

import numpy as np

from fusekit.arrays import Floats
from fusekit.registration.fitting import ACCURACY, motion_of, parameters_of
from fusekit.registration.link import Improvement, Link

# Noise alone reaches about a fifth of this strength.
CHANCE = 100
# A model must also explain this much beside the errors that it leaves: little for a steady drift,
# more if most links show it, and much if one link is to differ from the rest.
AS_DRIFT, WITH_OTHERS, ALONE = 0.06, 0.15, 4
# What slants through optical sections seems to move, so there the first two are this much higher.
SECTIONS = 10
# A link sees something if it knows its shift to about a fifth of a pixel.
SEEING = 50
# A drift is steady if its mean is this many standard errors from none.
STEADY = 3.5


def choose_models(links: Sequence[Link], sections: bool) -> list[int]:
    """For each link, how many of its models have earned their place: 0 means no motion."""
    chosen = [0] * len(links)
    for rank in range(len(links[0].evidence) if links else 0):
        evidence = [each.evidence[rank] for each in links]
        # Blank slices have no vote, however many they are.
        voters = [each for each in evidence if each.information[:2, :2].trace() > SEEING]
        caution = SECTIONS if sections else 1
        votes = sum(_earns(each, caution * WITH_OTHERS) for each in voters)
        # Breathing and drift are steady, and need no more than the simplest model.
        everywhere = 2 * votes >= max(len(voters), 1) or (
            rank == 0 and _is_steady(voters, caution * AS_DRIFT)
        )
        for at, each in enumerate(evidence):
            if everywhere or _earns(each, ALONE):
                chosen[at] = rank + 1
    return chosen


def _earns(evidence: Improvement, share: float) -> bool:
    return evidence.strength > evidence.bias + share * evidence.scatter + CHANCE


def _is_steady(evidence: Sequence[Improvement], share: float) -> bool:
    """Whether steps that are too small to prove themselves add up to a drift."""
    if len(evidence) < 3:
        return False
    mean = Improvement(*(np.mean(each, axis=0) for each in zip(*evidence, strict=True)))
    spread = np.mean([mean._replace(change=e.change - mean.change).strength for e in evidence])
    return bool(
        mean.strength > mean.bias + share * mean.scatter
        and mean.strength * len(evidence) > STEADY**2 * spread + CHANCE
    )


def steps(
    links: Sequence[Link], chosen: Sequence[int], shape: tuple[int, ...], count: int
) -> list[Floats]:
    """Each link's homography. In a stack that moves, what a link cannot see, as between empty
    frames, is filled in from the stack's usual step, in its first `count` parameters."""
    found = [
        (np.eye(3), *each.homographies)[rank] for each, rank in zip(links, chosen, strict=True)
    ]
    if len(links) < 3 or not all(chosen):
        return found
    values = np.array([parameters_of(each, shape)[:count] for each in found])
    informations = np.array([each.evidence[0].information[:count, :count] for each in links])
    weights = np.trace(informations, axis1=1, axis2=2) + 1e-9
    usual = np.average(values, axis=0, weights=weights)
    prior = np.diag(1 / (np.average((values - usual) ** 2, axis=0, weights=weights) + ACCURACY**2))
    missing = np.linalg.solve(informations + prior, ((usual - values) @ prior)[..., None])[..., 0]
    return [each @ motion_of(more, shape) for each, more in zip(found, missing, strict=True)]
