"""Small files in the makers' formats, written from the formats' layouts."""

import struct

import imagecodecs
import numpy as np

NAMES, COLOURS = ("DAPI", "Cy5"), ("0000FF", "FF00FF")
PIXEL, INTERVAL = 0.25, 30.0


def _segment(name, body):
    return struct.pack("<16sqq", name, len(body), len(body)) + body


def write_czi(path, blocks, z, compression=0):
    """`blocks` has each plane or tile after its start along each axis. `z` is in micrometres."""
    content, entries, start = b"", b"", len(_segment(b"", bytes(512)))
    for place, plane in blocks:
        sizes = {"X": plane.shape[1], "Y": plane.shape[0]}
        axes = {"X": 0, "Y": 0} | place
        kind = (plane.itemsize - 1) + 3 * (plane.ndim == 3)
        position = start + len(content)
        entry = struct.pack("<2siqii6xi", b"DV", kind, position, 0, compression, len(axes))
        for axis, first in axes.items():
            size = sizes.get(axis, 1)
            entry += struct.pack("<4siifi", axis.encode(), first, size, 0, size)
        pixels = (plane[..., ::-1] if plane.ndim == 3 else plane).tobytes()
        if compression == 6:
            pixels = b"\3\1\1" + imagecodecs.zstd_encode(pixels[::2] + pixels[1::2])
        head = struct.pack("<iiq", 0, 0, len(pixels)) + entry
        content += _segment(b"ZISRAWSUBBLOCK", head.ljust(256, b"\0") + pixels)
        entries += entry
    lengths = zip("XYZ", (PIXEL, PIXEL, abs(z[1] - z[0])), strict=True)
    xml = (
        "<ImageDocument><Metadata><Scaling><Items>"
        + "".join(f'<Distance Id="{a}"><Value>{n / 1e6}</Value></Distance>' for a, n in lengths)
        + "</Items></Scaling><Information><Image><Dimensions><Channels>"
        + "".join(
            f'<Channel Name="{name}"><Color>#FF{colour}</Color></Channel>'
            for name, colour in zip(NAMES, COLOURS, strict=True)
        )
        + f"</Channels><Z><Positions><List><Offsets>{' '.join(map(str, z))}</Offsets></List>"
        + f"</Positions></Z><T><Positions><Interval><Increment>{INTERVAL}</Increment></Interval>"
        + '</Positions></T><S><Scenes><Scene Index="0" Name="P1"/><Scene Index="1" Name="P2"/>'
        + "</Scenes></S></Dimensions></Image></Information></Metadata></ImageDocument>"
    ).encode()
    described = start + len(content)
    content += _segment(b"ZISRAWMETADATA", struct.pack("<ii248x", len(xml), 0) + xml)
    header = struct.pack("<ii40xiqqiq", 1, 0, 0, start + len(content), described, 0, 0)
    content += _segment(b"ZISRAWDIRECTORY", struct.pack("<i124x", len(blocks)) + entries)
    path.write_bytes(_segment(b"ZISRAWFILE", header.ljust(512, b"\0")) + content)


def czi_blocks(data, axes="STZC"):
    return [
        (dict(zip(axes, at, strict=True)), data[at]) for at in np.ndindex(data.shape[: len(axes)])
    ]


def write_lif(path, data, z):
    """`data` is (tiles, times, depth, channels, rows, columns)."""
    channels = "".join(
        f'<ChannelDescription DataType="0" ChannelTag="0" Resolution="16" Min="0" Max="65535" '
        f'NameOfMeasuredQuantity="" Unit="" LUTName="{table}" IsLUTInverted="0" BitInc="0" '
        f'BytesInc="{number * data.strides[3]}"><ChannelProperty><Key>DyeName</Key>'
        f"<Value>Leica/{name}</Value></ChannelProperty></ChannelDescription>"
        for number, (name, table) in enumerate(zip(NAMES, ("Blue", "Magenta"), strict=True))
    )
    axes = [(1, 5, PIXEL / 1e6, "m"), (2, 4, PIXEL / 1e6, "m"), (3, 2, (z[1] - z[0]) / 1e6, "m")]
    dimensions = "".join(
        f'<DimensionDescription DimID="{code}" NumberOfElements="{data.shape[axis]}" Origin="0" '
        f'Length="{step * (data.shape[axis] - 1)}" Unit="{unit}" BitInc="0" '
        f'BytesInc="{data.strides[axis]}"/>'
        for code, axis, step, unit in (*axes, (4, 1, INTERVAL, "s"), (10, 0, 0, ""))
    )
    xml = (
        '<LMSDataContainerHeader Version="2"><Element Name="project"><Children>'
        f'<Element Name="Scan"><Data><Image><ImageDescription><Channels>{channels}</Channels>'
        f"<Dimensions>{dimensions}</Dimensions></ImageDescription></Image></Data>"
        f'<Memory Size="{data.nbytes}" MemoryBlockID="B"/></Element>'
        "</Children></Element></LMSDataContainerHeader>"
    )
    path.write_bytes(
        struct.pack("<IIBI", 0x70, 2 * len(xml) + 5, 0x2A, len(xml))
        + xml.encode("utf-16-le")
        + struct.pack("<IIBQBI2s", 0x70, 16, 0x2A, data.nbytes, 0x2A, 1, b"B\0")
        + data.tobytes()
    )


def write_deltavision(path, data, z):
    """`data` is (times, depth, channels, rows, columns), and is stored big-endian in that order."""
    times, depth, channels, rows, columns = data.shape
    extended = b"".join(
        struct.pack(">32x5f108x", 0, time * INTERVAL, 0, 0, z[plane])
        for time, plane, _ in np.ndindex(data.shape[:3])
    )
    header = bytearray(1024)
    struct.pack_into(">4i", header, 0, columns, rows, times * depth * channels, 6)
    struct.pack_into(">3f", header, 40, PIXEL, PIXEL, abs(z[1] - z[0]))
    struct.pack_into(">iH", header, 92, len(extended), 0xC0A0)
    struct.pack_into(">2h", header, 128, 8, 32)
    struct.pack_into(">2h", header, 180, times, 1)
    struct.pack_into(">3h", header, 196, channels, 435, 679)
    path.write_bytes(header + extended + data.astype(">u2").tobytes())


def _variant(name, value):
    """One entry of ND2's tree of values. A list is a level whose entries have no names."""
    label = f"{name}\0".encode("utf-16-le")
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else [("", each) for each in value]
        inner = b"".join(_variant(*each) for each in items)
        length = 14 + len(label) + len(inner)
        kind, body = 11, struct.pack("<IQ", len(value), length) + inner + bytes(8 * len(value))
    elif isinstance(value, str):
        kind, body = 8, f"{value}\0".encode("utf-16-le")
    else:
        kind, code = {bool: (1, "?"), int: (2, "i"), float: (6, "d")}[type(value)]
        body = struct.pack(f"<{code}", value)
    return bytes([kind, len(label) // 2]) + label + body


def _chunk(name, body):
    return struct.pack("<IIQ", 0x0ABECEDA, len(name), len(body)) + name + body


def write_nd2(path, data, z, taken=None):
    """`data` is (positions, times, depth, channels, rows, columns). It stops at frame `taken`."""
    positions, times, depth, channels, rows, columns = data.shape
    frames = data.transpose(1, 0, 2, 4, 5, 3).reshape(-1, rows, columns, channels)[:taken]
    step = float(z[1] - z[0])
    limits = {"dZLow": float(min(z)), "dZHigh": float(max(z)), "dZHome": 0.0, "dZStep": abs(step)}
    stack = {"uiCount": depth, "iType": 2 if step > 0 else 6, "bZInverted": False, **limits}
    point = {"dPosX": 0.0, "dPosY": 0.0, "dPosZ": 0.0, "dPFSOffset": -1.0}
    points = [point | {"dPosName": f"P{number + 1}"} for number in range(positions)]
    timing = {"uiCount": times, "dStart": 0.0, "dPeriod": INTERVAL * 1000, "dDuration": 0.0}
    timing |= dict.fromkeys(("dAvgPeriodDiff", "dMinPeriodDiff", "dMaxPeriodDiff"), 0.0)
    experiment = {}
    for kind, loop in ((4, stack), (2, {"uiCount": positions, "Points": points}), (1, timing)):
        inner = {"uiNextLevelCount": 1, "ppNextLevelEx": [experiment]} if experiment else {}
        experiment = {"eType": kind, "uLoopPars": loop, **inner}
    attributes = {
        **{"uiWidth": columns, "uiHeight": rows, "uiWidthBytes": frames[0, 0].nbytes},
        **{"uiComp": channels, "uiBpcInMemory": 16, "uiBpcSignificant": 16, "eCompression": 2},
        **{"uiSequenceCount": len(frames), "uiTileWidth": columns, "uiTileHeight": rows},
        **{"uiVirtualComponents": channels, "dCompressionParam": 0.0, "ePixelType": 1},
    }
    planes = {
        f"a{number}": {
            "sDescription": NAMES[number],
            "uiColor": int.from_bytes(bytes.fromhex(COLOURS[number]), "little"),
            "uiCompCount": 1,
            "pFluorescentProbe": {"m_sName": ""},
        }
        for number in range(channels)
    }
    picture = {
        **{"dCalibration": PIXEL, "bCalibrated": True, "dAspect": 1.0, "dTimeAbsolute": 2460000.0},
        **{"dTimeMSec": 0.0, "dXPos": 0.0, "dYPos": 0.0, "dZPos": 0.0},
        "sPicturePlanes": {"uiCount": channels, "uiCompCount": channels, "sPlaneNew": planes},
    }
    moments = np.arange(len(frames)) // (positions * depth) * INTERVAL * 1000
    chunks = {
        "ImageAttributesLV!": _variant("SLxImageAttributes", attributes),
        "ImageMetadataLV!": _variant("SLxExperiment", experiment),
        "ImageMetadataSeqLV|0!": _variant("SLxPictureMetadata", picture),
        "CustomData|AcqTimesCache!": moments.tobytes(),
    } | {f"ImageDataSeq|{n}!": bytes(8) + frame.tobytes() for n, frame in enumerate(frames)}
    content = _chunk(b"ND2 FILE SIGNATURE CHUNK NAME01!", b"Ver3.0".ljust(64, b"\0"))
    index = b""
    for name, body in chunks.items():
        index += name.encode() + struct.pack("<QQ", len(content), len(body))
        # The pixels begin one page after their chunk does.
        content += _chunk(name.encode().ljust(4072, b"\0"), body)
    index += b"ND2 CHUNK MAP SIGNATURE 0000001!" + struct.pack("<Q", len(content))
    path.write_bytes(content + _chunk(b"ND2 FILEMAP SIGNATURE NAME 0001!", index))
