"""Placing every frame by links to its neighbours, whose blur is most like its own."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from fusekit.arrays import Floats
from fusekit.frames.warp import Warp
from fusekit.registration import selection
from fusekit.registration.correlation import ALIKE, RELATED
from fusekit.registration.fitting import PARAMETERS
from fusekit.registration.flow import CELL, LocalFlow, local_flow
from fusekit.registration.forest import Forest
from fusekit.registration.link import Link, link, no_motion
from fusekit.registration.pyramid import Pyramids
from fusekit.runtime import progress, threads


class Chain:
    """The links through the frames at some positions, in pixels of the pyramids."""

    def __init__(
        self, pyramids: Pyramids, members: Sequence[int], models: Sequence[str], sections: bool
    ) -> None:
        self._pyramids, self._models = pyramids, models
        self._tried: dict[tuple[int, int], Link] = {}
        forest, pairs = Forest(members), list(pairwise(members))
        alike = threads.stream(lambda pair: self._alike(*pair), pairs, 4)
        for pair, firm in zip(
            pairs, progress.track(alike, "Aligning frames", len(pairs)), strict=True
        ):
            # Optical sections differ anyway, so there a weak link is no reason to look further.
            if firm or sections:
                forest.join(*pair)
        forest.bridge(self._alike)
        for pair in pairs:
            forest.join(*pair)
        edges = forest.edges
        links = [self._trusted(self._tried[edge], len(edges)) for edge in edges]
        chosen = selection.choose_models(links, sections)
        # The richest model that any link needs, if any moves.
        self.model = (None, *models)[max(chosen, default=0)]
        # By frame and neighbour: the homography from one to the other.
        self._steps: dict[int, dict[int, Floats]] = defaultdict(dict)
        steps = selection.steps(links, chosen, pyramids.shape, PARAMETERS[models[0]])
        for (a, b), step in zip(edges, steps, strict=True):
            self._steps[a][b], self._steps[b][a] = step, _inverse(step)
        self._local = {edge for edge, each in zip(edges, links, strict=True) if each.local}

    def _alike(self, first: int, second: int) -> bool:
        pyramids = self._pyramids
        found = link(pyramids[first], pyramids[second], self._models, pyramids.noise)
        self._tried[first, second] = found
        return max(found.correlation, found.in_place) >= ALIKE

    def _trusted(self, found: Link, count: int) -> Link:
        """Motion that merely makes two unlike pictures more alike proves nothing, unless a whole
        stack is like that, as optical sections are."""
        enough = min(ALIKE, found.in_place - 0.02) if count > 2 else ALIKE
        return found if found.correlation >= max(enough, RELATED) else no_motion(self._models)

    def homographies(self, reference: int) -> dict[int, Floats]:
        """From the reference frame to each member, in order of position."""
        placed: dict[int, Floats] = {reference: np.eye(3)}
        for near, far in self._outwards(reference):
            placed[far] = _normalised(self._steps[near][far] @ placed[near])
        return dict(sorted(placed.items()))

    def with_flows(self, reference: int) -> dict[int, Warp]:
        """Like `homographies`, with the local motion too."""
        homographies = self.homographies(reference)
        parents = {far: near for near, far in self._outwards(reference)}

        def flow_from(near: int, far: int) -> LocalFlow:
            step = homographies[far] @ np.linalg.inv(homographies[near])
            fixed = self._pyramids.filled_from(near, far, step)
            moving = self._pyramids.filled_from(far, near, _inverse(step))
            return local_flow(fixed, moving, step, self._pyramids.noise)

        def best_flow(far: int) -> tuple[int, Floats | None]:
            near = parents[far]
            if (min(near, far), max(near, far)) not in self._local:
                return near, None
            found = flow_from(near, far)
            # Each large flow loses what it uncovers, so a detour through a far view is cut short.
            if found.far and near in parents:
                direct = flow_from(parents[near], far)
                if direct.flow is not None and direct.far < found.far:
                    return parents[near], direct.flow
            return near, found.flow

        flows: Iterable[tuple[int, Floats | None]] = threads.stream(best_flow, parents, 4)
        if self._local:
            flows = progress.track(flows, "Following local motion", len(parents))
        warps = {reference: Warp()}
        for far, (near, flow) in zip(parents, flows, strict=True):
            warp = warps[near]
            if flow is not None:
                warp = _merged(Warp(flow=flow, cell=CELL) @ warp, warp.homography, flow.shape)
            warps[far] = replace(warp, homography=homographies[far])
        return dict(sorted(warps.items()))

    def _outwards(self, reference: int) -> Iterator[tuple[int, int]]:
        """Each edge, from its end that is nearer to the reference, after those that lead to it."""
        waiting = [(reference, far) for far in self._steps[reference]]
        while waiting:
            near, far = waiting.pop()
            yield near, far
            waiting += [(far, further) for further in self._steps[far] if further != near]


def _merged(warp: Warp, homography: Floats, shape: tuple[int, ...]) -> Warp:
    """The same warp as one flow before this homography."""
    y, x = np.indices(shape[:2]) * CELL + (CELL - 1) / 2
    u, v = Warp(homography).invert(*warp(x, y))
    return Warp(homography, np.dstack([u - x, v - y]).astype(np.float32), CELL)


def _inverse(homography: Floats) -> Floats:
    return _normalised(np.linalg.inv(homography))


def _normalised(homography: Floats) -> Floats:
    """With a last element of 1, and no perspective that only rounding has made."""
    scaled = homography / homography[2, 2]
    scaled[2, :2] *= np.abs(scaled[2, :2]).max() > 1e-12
    return np.asarray(scaled)
