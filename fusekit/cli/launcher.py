"""`fusekit-page [PATH]...`: `fusekit edit` for an icon or a catalogue, which have no terminal."""

import os
import sys
import webbrowser
from pathlib import Path

import platformdirs

from fusekit import cli


def main() -> None:
    log = platformdirs.user_log_path("fusekit", appauthor=False, ensure_exists=True) / "page.txt"
    # Only the user may read it, since it has the page's token.
    stream = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND, 0o600)
    sys.stdout = sys.stderr = os.fdopen(stream, "w", 1, "utf-8", "backslashreplace")
    paths = [Path(each).absolute() for each in sys.argv[1:]]
    beside = ["--output", paths[0] if paths[0].is_dir() else paths[0].parent] if paths else []
    sys.argv[1:] = ["edit", "--until-closed", *map(str, [*beside, *paths])]
    try:
        cli.main()
    except SystemExit as end:
        if end.code == 1:
            webbrowser.open(log.as_uri())
        raise


if __name__ == "__main__":
    main()
