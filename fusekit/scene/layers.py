"""The labels as depth: kept where a cell comes into focus, and filled in elsewhere."""

import numpy as np

from fusekit.arrays import Floats, Ints, Mask
from fusekit.scene.focus import Focus
from fusekit.scene.grid import Links, cut

# Layers only part the surfaces, so a deeper stack has several frames in each.
MAX_LAYERS = 16
# What a jump through the whole stack costs between cells of one colour, over a cell's side:
# a larger cell stands for more pixels, but only for as many more pairs as its side is longer.
SEAM = 13.0
# A sure cell pays the logarithm of the detail that it gives up, to this limit. An outline lends
# its detail to the far side, so a frame behind the label costs only this share of that.
MOST_LOSS, BEHIND = 1.5, 0.5
# What it costs to lie a whole stack away: from the label, and in the surroundings from the far end.
LABEL, BACKDROP = 0.05, 0.2


def find_layers(
    focus: Focus, weights: Floats, links: Links, unsharp: Mask, surroundings: Mask, farthest: int
) -> Ints:
    """Each cell's frame. It pays for the detail that this has less than its label's."""
    last = focus.count - 1
    places = np.linspace(0, last, min(focus.count, MAX_LAYERS)).round().astype(np.int32)
    costs = np.empty((*weights.shape, len(places)), np.float32)
    own, labels = focus.level(focus.labels), focus.labels.astype(np.float32)
    # Where nothing is sharp, the labels follow noise.
    pull = ~unsharp * np.float32(LABEL / last)
    for layer, place in enumerate(places.tolist()):
        loss = (own - focus.level(place)).clip(0, MOST_LOSS)
        loss *= np.where(np.abs(labels - farthest) > abs(place - farthest), np.float32(BEHIND), 1)
        costs[..., layer] = weights * loss + np.abs(labels - place) * pull
        costs[..., layer] += surroundings * np.float32(BACKDROP * abs(place - farthest) / last)
    return np.asarray(places[cut(costs, links, SEAM / focus.activity.cell)])
