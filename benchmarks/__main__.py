"""Regenerates the docs' tables and plots: `python -m benchmarks [NAME...]`.

In the docs, what a benchmark prints stands between `<!-- benchmarks.NAME ARGS -->` and
`<!-- end -->`. Benchmarks that draw plots write them to docs/images themselves.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path

from benchmarks import depth_pictures, editor_picture, guide_pictures, photo_pictures

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^(<!-- (benchmarks\.(\w+)[^\n]*?) -->\n).*?^(?=<!-- end -->)", re.M | re.S)


def main(names: list[str]) -> int:
    pages = sorted((ROOT / "docs").rglob("*.md"))
    known = {block[3] for page in pages for block in BLOCK.finditer(page.read_text("utf-8"))}
    if unknown := set(names) - known:
        raise SystemExit(f"No table comes from {', '.join(unknown)}. Choose from {sorted(known)}.")
    failed = []

    def regenerated(block: re.Match[str]) -> str:
        if names and block[3] not in names:
            return block[0]
        print(block[2], file=sys.stderr)
        command = [sys.executable, "-m", *shlex.split(block[2])]
        result = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, encoding="utf-8")
        if result.returncode:
            failed.append(block[2])
        # A benchmark that stopped before it printed anything leaves its table as it was.
        return block[1] + result.stdout.strip("\n") + "\n" if result.stdout.strip() else block[0]

    for page in pages:
        text = page.read_text("utf-8")
        if (new := BLOCK.sub(regenerated, text)) != text:
            page.write_text(new, "utf-8")
    if not names:
        depth_pictures.main()
        editor_picture.main()
        guide_pictures.main()
        photo_pictures.main()
    if failed:
        print(f"Failed, or missed a target: {', '.join(failed)}", file=sys.stderr)
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
