"""`fusekit shortcut`."""

import html
import re
import shlex
import sys
from pathlib import Path

import platformdirs

from fusekit.runtime.atomic import unwritable
from fusekit.runtime.progress import log

_ICON_SUFFIX = {"win32": ".ico", "darwin": ".icns"}.get(sys.platform, ".png")


def shortcut() -> None:
    """Put an icon that opens the page on the desktop, and in the menu."""
    import pyshortcuts

    icon = platformdirs.user_data_path("fusekit", appauthor=False) / f"icon{_ICON_SUFFIX}"
    with unwritable(icon):
        _draw_icon(icon)
    with unwritable(Path(pyshortcuts.get_desktop())):
        made = pyshortcuts.make_shortcut(
            # Without -P, a folder named fusekit in the home folder would be imported.
            "-P -m fusekit.cli.launcher",
            name="fusekit",
            description="Fuse focus stacks, and retouch them",
            icon=str(icon),
            terminal=False,
            executable=_python(),
        )
    log.info(f"Made {Path(made.desktop_dir, made.target)}.")


def _python() -> str:
    """As each system's shortcut must spell it. The library quotes it only on Windows."""
    if sys.platform == "win32":
        return str(Path(sys.executable).with_name("pythonw.exe"))
    if sys.platform == "darwin":
        # A shell's command, in XML.
        return html.escape(shlex.quote(sys.executable))
    # A desktop entry escapes once within its quotes, and once more as a string.
    escaped = re.sub(r'["`$\\]', r"\\\g<0>", sys.executable)
    return '"' + escaped.replace("\\", "\\\\").replace("%", "%%") + '"'


def _draw_icon(path: Path) -> None:
    """The page's own: a circle of confusion, and the same nearer to focus."""
    from PIL import Image, ImageDraw

    icon = Image.new("RGBA", (2048, 2048))
    pen = ImageDraw.Draw(icon)
    pen.rounded_rectangle((0, 0, 2047, 2047), 384, "#333")
    for radius, colour in ((704, "#909090"), (384, "#eee")):
        pen.circle((1024, 1024), radius, outline=colour, width=128)
    path.parent.mkdir(parents=True, exist_ok=True)
    icon.reduce(4).save(path)
