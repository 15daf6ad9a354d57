"""What a photographer wrote about a picture, in XMP and in IPTC's older binary form (IIM).

Only the listed fields are read. The rest, such as an editor's history and settings, stays behind.
"""

import re
import struct
import unicodedata
from collections.abc import Iterable, Iterator
from functools import reduce
from html import escape
from itertools import dropwhile, product
from typing import Literal, NamedTuple
from xml.etree import ElementTree

from fusekit.frames.metadata import Captions, Text

_NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "xmpRights": "http://ns.adobe.com/xap/1.0/rights/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
    "Iptc4xmpExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "MPReg": "http://ns.microsoft.com/photo/1.2/t/Region#",
    "fusekit": "urn:fusekit:xmp:1.0/",
}
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_ANY_LANGUAGE = "x-default"


class _Field(NamedTuple):
    # XMP's kind of array: of languages, unordered or ordered. None for one value.
    array: Literal["Alt", "Bag", "Seq"] | None = None
    # Its dataset in IIM's record 2, if it has one, and the most bytes that one holds.
    dataset: int = 0
    length: int = 0


_PUBLIC = {
    "dc:title": _Field("Alt", 5, 64),
    "dc:subject": _Field("Bag", 25, 64),
    "dc:creator": _Field("Seq", 80, 32),
    "dc:rights": _Field("Alt", 116, 128),
    "dc:description": _Field("Alt", 120, 2000),
    "photoshop:Headline": _Field(None, 105, 256),
    "photoshop:Credit": _Field(None, 110, 32),
    "lr:hierarchicalSubject": _Field("Bag"),
    "xmp:Rating": _Field(),
    "xmp:Label": _Field(),
    "xmpRights:Marked": _Field(),
    "xmpRights:UsageTerms": _Field("Alt"),
    "xmpRights:WebStatement": _Field(),
}
# These tell where a photograph was taken and whom it shows. They are copied only on request.
_PERSONAL = {
    "photoshop:City": _Field(None, 90, 32),
    "Iptc4xmpCore:Location": _Field(None, 92, 32),
    "photoshop:State": _Field(None, 95, 32),
    "photoshop:Country": _Field(None, 101, 64),
    "Iptc4xmpExt:PersonInImage": _Field("Bag"),
}
_FIELDS = _PUBLIC | _PERSONAL
# So do these, which lie within face regions and descriptions of places. They are never copied.
_NESTED = (
    *("mwg-rs:Name", "MPReg:PersonDisplayName", "Iptc4xmpExt:PersonName"),
    *("Iptc4xmpExt:LocationName", "Iptc4xmpExt:Sublocation", "Iptc4xmpExt:City"),
    *("Iptc4xmpExt:ProvinceState", "Iptc4xmpExt:CountryName"),
)
# Under this key, captions keep the people and places that none of their personal fields names.
_ALSO_NAMED = "also named"
_KEYWORDS, _KEYWORD_PATHS = "dc:subject", "lr:hierarchicalSubject"
_RATING, _RECIPE = "xmp:Rating", "fusekit:Recipe"

# The number of Photoshop's image resource that holds IIM.
IPTC_RESOURCE = 0x0404
# Each IIM dataset begins with this byte, its record, its number and its length.
_DATASET, _MARKER = struct.Struct(">BBBH"), 0x1C
# The dataset that names the character set, and its value for UTF-8.
_CHARACTER_SET, _UTF8 = (1, 90), b"\x1b%G"
_IIM_VERSION = b"\0\4"
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def read_captions(xmp: bytes | None, iptc: bytes | None = None) -> Captions:
    """Where both have a field, XMP's counts: IPTC cuts long text short."""
    return overlaid(dict(_from_iptc(iptc or b"")), dict(_from_xmp(xmp or b"")))


def recipe_in(xmp: bytes) -> str:
    found = (_texts(each, _qualified(_RECIPE)) for each in _descriptions(xmp))
    return next((texts[0].text for texts in found if texts), "")


def overlaid(under: Captions, over: Captions) -> Captions:
    """The fields of both. A person or place that is overruled is still known to be private."""
    merged = {**under, **over}
    if hidden := {*_personal(under), *_personal(over)} - {*_personal(merged, _PERSONAL)}:
        merged[_ALSO_NAMED] = tuple(sorted(hidden))
    return merged


def pooled(frames: Iterable[Captions]) -> Captions:
    """Each field from the first frame that has it. A frame's rejection is about that frame only."""
    kept = [
        {name: texts for name, texts in each.items() if name != _RATING or texts[0].text[0] != "-"}
        for each in frames
    ]
    return reduce(overlaid, reversed(kept))


def public(captions: Captions) -> Captions:
    """Without people and places, which catalogues also repeat as keywords."""
    private = {_folded(each.text) for each in _personal(captions)}
    for path in captions.get(_KEYWORD_PATHS, ()):
        # What is filed under a private keyword narrows it down, as a street does a town.
        levels = list(map(_folded, path.text.split("|")))
        private.update(dropwhile(lambda level: level not in private, levels))
    kept = {name: texts for name, texts in captions.items() if name in _PUBLIC}
    for name in kept.keys() & {_KEYWORDS, _KEYWORD_PATHS}:
        kept[name] = tuple(
            each for each in kept[name] if private.isdisjoint(map(_folded, each.text.split("|")))
        )
    return {name: texts for name, texts in kept.items() if texts}


def _personal(captions: Captions, names: Iterable[str] = (*_PERSONAL, _ALSO_NAMED)) -> list[Text]:
    return [text for name in names for text in captions.get(name, ())]


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip()


def _descriptions(packet: bytes) -> list[ElementTree.Element]:
    """Only the outermost ones are about this picture. Inner ones are about its sources."""
    try:
        # A closing zero belongs to the last character of UTF-16.
        root = ElementTree.fromstring(packet if b"\0<" in packet else packet.rstrip(b"\0"))
    except (ElementTree.ParseError, ValueError, LookupError):
        # A broken note must not cost the picture.
        return []
    return [description for graph in root.iter(_qualified("rdf:RDF")) for description in graph]


def _from_xmp(packet: bytes) -> Iterator[tuple[str, tuple[Text, ...]]]:
    nested: list[Text] = []
    for description in _descriptions(packet):
        for name in _FIELDS:
            texts = _texts(description, _qualified(name))
            # Cameras give every shot the rating 0, which means none.
            if texts and (name, texts[0].text) != (_RATING, "0"):
                yield name, texts
        for element, tag in product(description.iter(), map(_qualified, _NESTED)):
            nested += _texts(element, tag)
    if nested:
        yield _ALSO_NAMED, tuple(nested)


def _texts(description: ElementTree.Element, tag: str) -> tuple[Text, ...]:
    if (element := description.find(tag)) is None:
        found = [Text(description.get(tag, ""))]
    else:
        items = element.findall("*/rdf:li", _NAMESPACES) or [element]
        found = [Text(item.text or "", item.get(_LANGUAGE, "")) for item in items]
    return tuple(each for each in found if each.text.strip())


def _qualified(name: str) -> str:
    prefix, _, local = name.partition(":")
    return f"{{{_NAMESPACES[prefix]}}}{local}"


def _from_iptc(block: bytes) -> Iterator[tuple[str, tuple[Text, ...]]]:
    datasets: dict[tuple[int, int], list[bytes]] = {}
    start = 0
    while start + _DATASET.size <= len(block) and block[start] == _MARKER:
        _, record, number, length = _DATASET.unpack_from(block, start)
        start += _DATASET.size + length
        datasets.setdefault((record, number), []).append(block[start - length : start])
    encoding = "utf-8" if _UTF8 in datasets.get(_CHARACTER_SET, ()) else "cp1252"
    for name, field in _FIELDS.items():
        values = datasets.get((2, field.dataset), ()) if field.dataset else ()
        texts = (_NOT_IN_XML.sub("", value.decode(encoding, "replace")) for value in values)
        if found := tuple(Text(text) for text in texts if text.strip()):
            yield name, found if field.array in ("Bag", "Seq") else found[:1]


def xmp_packet(captions: Captions, recipe: str = "") -> bytes:
    """Empty if there is nothing to say."""
    values = {name: _value(_FIELDS[name], captions[name]) for name in _FIELDS if name in captions}
    values |= {_RECIPE: escape(recipe, quote=False)} if recipe else {}
    if not values:
        return b""
    prefixes = dict.fromkeys(name.partition(":")[0] for name in values)
    spaces = "".join(f' xmlns:{prefix}="{_NAMESPACES[prefix]}"' for prefix in prefixes)
    fields = "".join(f"<{name}>{value}</{name}>" for name, value in values.items())
    return (
        '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>'
        f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{_NAMESPACES["rdf"]}">'
        f'<rdf:Description rdf:about=""{spaces}>{fields}</rdf:Description>'
        '</rdf:RDF></x:xmpmeta><?xpacket end="w"?>'
    ).encode()


def _value(field: _Field, texts: tuple[Text, ...]) -> str:
    if not field.array:
        return escape(texts[0].text)
    items = ""
    for text, language in texts:
        marked = f' xml:lang="{escape(language or _ANY_LANGUAGE)}"' if field.array == "Alt" else ""
        items += f"<rdf:li{marked}>{escape(text)}</rdf:li>"
    return f"<rdf:{field.array}>{items}</rdf:{field.array}>"


def iptc_block(captions: Captions) -> bytes:
    """The fields that IIM has, padded to whole 32-bit words as TIFF needs. Empty if none."""
    datasets = sorted(
        (2, field.dataset, order, text.encode()[: field.length].decode(errors="ignore").encode())
        for name, field in _FIELDS.items()
        for order, (text, _) in enumerate(captions.get(name, ()))
        if field.dataset and (order == 0 or field.array != "Alt")
    )
    if not datasets:
        return b""
    opening = [(1, 0, 0, _IIM_VERSION), (*_CHARACTER_SET, 0, _UTF8), (2, 0, 0, _IIM_VERSION)]
    block = b"".join(
        _DATASET.pack(_MARKER, record, number, len(value)) + value
        for record, number, _, value in (*opening, *datasets)
    )
    return block + bytes(-len(block) % 4)
