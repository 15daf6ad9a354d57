"""What the names of a data set's files and folders say that they are, if not frames."""

import re
from collections.abc import Sequence
from pathlib import Path

from fusekit.bench.names import words
from fusekit.runtime.notices import notify

# In each pattern for files, the first group is the name of the case, if there is one.
TRUTH = re.compile(r"(?:(.*)[-_ ])??(?:ground[-_ ]?truth|truth|gt)", re.IGNORECASE)
TRUTH_FOLDER = re.compile(
    rf"({TRUTH.pattern})s?|all[-_ ]?in[-_ ]?focus|aif|full[-_ ]?clear|references?", re.IGNORECASE
)
# What `fusekit run` and others leave beside the frames.
FUSED = re.compile(r"(.*[-_ ])?fused(-\d+)?", re.IGNORECASE)


def _maps(kinds: str) -> re.Pattern[str]:
    true = r"(?:ground[-_ ]?truth|truth|true|gt)"
    form = rf"(?:(.*?)[-_ ])??(?:{true}[-_ ]?)?(?:{kinds})(?:[-_ ]?map)?s?(?:[-_ ]?{true})?"
    return re.compile(form, re.IGNORECASE)


DEPTH = _maps("depth|disp|disparity")
# What a method may save beside its image: depth, or which frame each pixel comes from.
DECISIONS = _maps("depth|disp|disparity|label|index|decision|focus[-_ ]?map|map")
MAP = _maps("depth|disp|disparity|label|decision|confidence|mask|focus[-_ ]?map")


def without_maps(files: Sequence[Path]) -> list[Path]:
    return [path for path in files if not MAP.fullmatch(path.stem)]


def without_strays(files: Sequence[Path]) -> list[Path]:
    """Among numbered frames, `preview.png` is none. But `img.png` goes with `img2.png`."""
    numbered = [path for path in files if any(map(str.isdecimal, words(path.stem)))]
    shared = {word for path in numbered for word in words(path.stem)}
    strays = [path for path in files if not shared.issuperset(words(path.stem))]
    if not strays or len(numbered) <= len(strays):
        return list(files)
    text = f"Not taken as frames, for lack of a number: {', '.join(map(str, strays))}."
    notify("layout", text, warning=True)
    return [path for path in files if path not in strays]
