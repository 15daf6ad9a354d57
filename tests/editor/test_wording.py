import ast
import re
from pathlib import Path

import pytest

import fusekit
from fusekit.editor.wording import plainly

# Their messages are for the command line or for programs, and never reach the page.
ELSEWHERE = {"cli", "bench", "testing", "recipes", "registry"}


@pytest.mark.parametrize(
    ("message", "said"),
    [
        ("It is dim. If it is not, pass --recipe stack. It is done.", "It is dim. It is done."),
        ("a.png cannot hold it. Use .tif, or --time N.", "a.png cannot hold it. Use .tif."),
        ("Too few: a; b. If so, pass --no-align; for pairs, --recipe mfcrf.", "Too few: a; b."),
        ("It has 3. Choose with open_stack(..., time=N), or `fusekit run`.", "It has 3."),
        ("Used the .jpg files. To fuse those, give '/card/*.CR2'.", "Used the .jpg files."),
        ("fly --best.jpg is damaged.", "fly --best.jpg is damaged."),
    ],
)
def test_advice_for_programs_is_dropped(message, said):
    assert plainly(message) == said


def test_paths_lose_the_folders_that_the_user_knows(tmp_path):
    card, stack = tmp_path / "my card", tmp_path / "my card" / "fly"
    text = f"{stack / '1.jpg'} and {card / '2.jpg'} lead out of {card}."
    assert plainly(text, [card, stack]) == "1.jpg and 2.jpg lead out of my card."


def messages():
    """The text of every notice in the library, with X for what is filled in."""
    root = Path(fusekit.__file__).parent
    for path in root.rglob("*.py"):
        if path.relative_to(root).parts[0] in ELSEWHERE or " --" not in path.read_text("utf-8"):
            continue
        for call in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(call, ast.Call) and getattr(call.func, "id", "") == "notify":
                parts = getattr(call.args[1], "values", [call.args[1]])
                yield "".join(p.value if isinstance(p, ast.Constant) else "X" for p in parts)


def test_no_notice_begins_with_an_option():
    said = [plainly(message) for message in messages()]
    assert len(said) > 5
    assert not [text for text in said if re.search(r"--[a-z]", text)]
