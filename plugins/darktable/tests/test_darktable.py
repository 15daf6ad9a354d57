"""The script, in a real darktable on a virtual display."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image

from fusekit.sample import sample_paths

SCRIPT = Path(__file__).parents[1] / "fusekit.lua"
LUARC = """
local dt, fusekit = require "darktable", require "fusekit"
dt.control.dispatch(function()
  local ok, fault = pcall(function()
    dt.preferences.write("fusekit", "program", "string", os.getenv("PROGRAM"))
    local images = {}
    for n = 0, 3 do images[n + 1] = dt.database.import(os.getenv("SHOOT") .. "/" .. n .. ".jpg") end
    dt.tags.attach(dt.tags.create("nature|insects"), images[3])
    -- The second time, the selection has the first result too.
    table.insert(images, fusekit.fuse(images, "TIFF"))
    fusekit.fuse(images, "JPEG", 60)
  end)
  if not ok then print(fault) end
  io.stdout:flush()
  os.exit(ok)
end)
"""


@pytest.mark.skipif(
    not all(map(shutil.which, ["darktable", "xvfb-run"])), reason="it needs darktable and xvfb-run"
)
def test_results_lead_the_group_of_their_frames_and_have_their_tags(tmp_path):
    shoot, settings = tmp_path / "Zoë's $HOME `shoot`", tmp_path / "darktable"
    shoot.mkdir()
    for number, frame in enumerate(sample_paths()):
        shutil.copy(frame, shoot / f"{number}.jpg")
    (settings / "lua").mkdir(parents=True)
    shutil.copy(SCRIPT, settings / "lua")
    (settings / "luarc").write_text(LUARC)
    program = shutil.which("fusekit", path=Path(sys.executable).parent)
    folders = "--configdir", settings, "--cachedir", settings
    subprocess.run(
        ["xvfb-run", "-a", "timeout", "240", "darktable", "--disable-opencl", *folders],
        env=os.environ | {"SHOOT": str(shoot), "PROGRAM": program},
        check=True,
    )

    with closing(sqlite3.connect(settings / "library.db")) as library:
        library.execute("attach ? as data", [str(settings / "data.db")])
        leaders = library.execute(
            "select i.filename, l.filename from images i join images l on l.id = i.group_id"
        ).fetchall()
        tagged = library.execute(
            "select filename from images i join tagged_images on imgid = i.id "
            "join data.tags t on t.id = tagid where t.name = 'nature|insects'"
        ).fetchall()
    results = ["0-fused.tif", "0-fused.jpg"]
    assert dict(leaders) == dict.fromkeys([*(f"{n}.jpg" for n in range(4)), *results], results[1])
    assert {name for (name,) in tagged} == {"2.jpg", *results}
    Image.new("RGB", (8, 8)).save(tmp_path / "twin.jpg", quality=60)
    with Image.open(shoot / results[1]) as made, Image.open(tmp_path / "twin.jpg") as twin:
        assert made.quantization == twin.quantization
