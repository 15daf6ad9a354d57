"""What the name of a file says of the plane in it."""

import re
from collections.abc import Callable, Container, Iterable, Mapping
from functools import partial
from typing import NamedTuple, TypeAlias

from fusekit.errors import InputError, suggest

# Of the files of one stack, only those of the highest rank are its planes.
THUMBNAIL, PROJECTION, OVERLAY, PLANE, ORIGINAL = range(5)


class Place(NamedTuple):
    # The folder of the stack, and its name there. Files that agree in both are of one stack.
    folder: str
    stack: str
    z: str
    channel: str
    time: str
    rank: int = PLANE
    # Whether only a microscope would give such a name.
    certain: bool = True


# Takes a file's path, with forward slashes and without its suffix.
Parser: TypeAlias = Callable[[str], Place | None]

# Folders that each hold one plane or time point of every stack.
AXIS_FOLDER = re.compile(r"ZStep_\d+|TimePoint_\d+|T\d{4}")
_GUID = r"[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}"
# The groups `stack` and `site` make the stack's name. What is in no group tells nothing.
MAKERS = {
    "Opera and Operetta": r"(?P<stack>[^/]*r\d+c\d+f\d+)p(?P<z>\d+)-(?P<channel>ch\d+)"
    r"(?:sk|t)(?P<time>\d+)(?:fk\d+fl\d+)?",
    "Yokogawa": r"(?P<stack>[^/]*[A-Z]\d+)_T(?P<time>\d+)(?P<site>F\d+)L\d+A\d+"
    r"Z(?P<z>\d+)(?P<channel>C\d+)",
    "ImageXpress": r"(?:TimePoint_(?P<time>\d+)/)?(?:ZStep_(?P<z>\d+)/)?"
    r"(?P<stack>(?:[^/]*_)?[A-Z]{1,2}\d\d(?:_s\d+)?)(?:_(?P<channel>w\d))?"
    rf"(?P<thumbnail>_[Tt]humb)?_?(?:{_GUID})?",
    "ScanR": r"(?P<stack>[^/]*--W\d+--P\d+)--Z(?P<z>\d+)--T(?P<time>\d+)--(?P<channel>[^/]+)",
    "Micro-Manager 1": r"(?P<stack>img)_(?P<time>\d{9})_(?P<channel>[^/]*)_(?P<z>\d{3,})",
}
_MAKERS = [re.compile(f"/(?:{pattern})$") for pattern in MAKERS.values()]

# ImageJ, ZEN, Keyence, Leica and Micro-Manager 2 put a letter or a word before each number.
_LABELS = {
    "z": r"(?:z|zs|focalplane)(\d+(?:\.\d+)?)",
    "channel": r"((?:c|ch|channel|w|wavelength)\d+(?:[-+]\d+(?![\dA-Za-z]))*|overlay)",
    "time": r"(?:t|tp|time)(\d+)",
}
_LABELLED = {axis: re.compile(rf"(?i)[-_ ]*(?<![a-z]){form}") for axis, form in _LABELS.items()}
_ORIGINAL = re.compile(r"_ORG$")
# A well in any row but C, which looks like a channel.
_WELL = re.compile(r"(?<![^-_ /])[ABD-P]\d+(?![^/]*/)")
_MERGED = re.compile(r"(?i)overlay|.*[-+].*")

_FIELD = re.compile(r"(\{\w*\}|\*)")
_SHORT = {"c": "channel", "t": "time", "field": "site"}
_FIELDS = ("well", "site", "channel", "z", "time", "ignore")


def by_makers(path: str, before_wells: Container[str] = ()) -> Place:
    """As the makers of microscopes and their programs name their files.

    `before_wells` has the beginnings of paths after which other files name a well.
    """
    for pattern in _MAKERS:
        if found := pattern.search(path):
            parts = found.groupdict("")
            stack = "_".join(filter(None, (parts["stack"], parts.get("site"))))
            # MetaXpress keeps its projections beside the folders of the planes, or in ZStep_0.
            projected = not parts["z"] or "/ZStep_0/" in found[0]
            rank = THUMBNAIL if parts.get("thumbnail") else PROJECTION if projected else PLANE
            return _place(path[: found.start()], stack, parts, rank)
    return _by_labels(path, before_wells)


def _by_labels(path: str, before_wells: Container[str]) -> Place:
    folder, _, name = path.rpartition("/")
    name, original = _ORIGINAL.subn("", name)
    parts = {}
    for axis, pattern in _LABELLED.items():
        found = [
            each
            for each in pattern.finditer(name)
            if not (each[1][0] == "C" and f"{folder}/{name[: each.start(1)]}" in before_wells)
        ]
        # What users type comes first, and what the program adds comes last.
        if found := found[-1:]:
            parts[axis] = found[0][1]
            name = name[: found[0].start()] + "\0" + name[found[0].end() :]
    if "time" in parts and AXIS_FOLDER.fullmatch(folder.rpartition("/")[2]):
        folder = folder.rpartition("/")[0]
    rank = ORIGINAL if original else PLANE
    if _MERGED.fullmatch(parts.get("channel", "")):
        rank = OVERLAY
    stack = re.sub("\0+", "_", name).replace("__", "_").strip("-_ ")
    return _place(folder, stack, parts, rank if "z" in parts else PROJECTION)._replace(
        certain=False
    )


def _place(folder: str, stack: str, parts: Mapping[str, str], rank: int = PLANE) -> Place:
    z, channel, time = (parts.get(axis, "") for axis in _LABELS)
    return Place(folder, stack, z, channel, time, rank)


def parser_for(pattern: str | None, paths: Iterable[str] = ()) -> Parser:
    """For `--pattern`: a name with fields such as {z}, or a regular expression with such groups.

    Without one, the `paths` that will be parsed explain each other.
    """
    if pattern is None:
        wells = {path[: well.start()] for path in paths for well in _WELL.finditer(path)}
        return partial(by_makers, before_wells=wells)
    try:
        compiled = re.compile(pattern if "(?P<" in pattern else _expression(pattern))
    except re.error as error:
        raise InputError(f"--pattern '{pattern}' cannot be read: {error}.") from error
    if not {"z", "channel", "c"} & compiled.groupindex.keys():
        raise InputError(f"--pattern '{pattern}' must have {{z}} or {{channel}}.")
    return partial(_by_pattern, compiled, folders_in(pattern))


def folders_in(pattern: str) -> int:
    """How many folders it names before the file."""
    return pattern.replace("[^/", "").count("/")


def _expression(template: str) -> str:
    pieces = _FIELD.split(template)
    pieces[::2] = map(re.escape, pieces[::2])
    named = set()
    for at, piece in list(enumerate(pieces))[1::2]:
        field = _SHORT.get(piece[1:-1], piece[1:-1])
        if piece == "*" or field == "ignore":
            pieces[at] = f"(?P<{field or 'stack'}_{at}>[^/]*?)"
        elif field not in _FIELDS:
            raise InputError(f"--pattern has no field '{field}'. {suggest(field, _FIELDS)}")
        else:
            pieces[at] = f"(?P={field})" if field in named else f"(?P<{field}>[^/]+?)"
            named.add(field)
    return f"^{''.join(pieces)}$"


def _by_pattern(pattern: re.Pattern[str], depth: int, path: str) -> Place | None:
    folder, *tail = path.rsplit("/", depth + 1)
    if not (found := pattern.search(text := "/".join(tail))):
        return None
    parts = {_SHORT.get(name, name): value for name, value in found.groupdict("").items()}
    own = (v for k, v in parts.items() if k not in _LABELS and not k.startswith("ignore"))
    pieces = (piece.strip("-_ ") for piece in (text[: found.start()], *own, text[found.end() :]))
    return _place(folder, "_".join(filter(None, pieces)).replace("/", "_"), parts)
