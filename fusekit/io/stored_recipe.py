"""The recipe inside a result, from wherever a release has put it."""

from pathlib import Path
from xml.etree import ElementTree

from fusekit.errors import RecipeError

_TIFFS, _OTHERS = (".tif", ".tiff", ".dng"), (".jpg", ".jpeg", ".png")


def recipe_text(path: Path) -> str:
    """The TOML of a recipe's own file, or of a result."""
    if path.suffix.lower() not in (*_TIFFS, *_OTHERS, ".zarr") or not path.exists():
        return path.read_text(encoding="utf-8-sig")
    from fusekit.io.stored import decoding

    with decoding(path, "not a readable image"):
        text = stored_recipe(path)
    if not text.startswith("format = "):
        raise RecipeError("this image holds no recipe.")
    return text


def stored_recipe(path: Path) -> str:
    """In TOML, or "" if the image has none."""
    import tifffile
    from PIL.ExifTags import Base
    from PIL.JpegImagePlugin import JpegImageFile
    from PIL.PngImagePlugin import PngImageFile

    from fusekit.io.captions import recipe_in

    if path.is_dir():
        from fusekit.io.zarr.reading import recipe_of

        return recipe_of(path)
    if path.suffix.lower() not in _TIFFS:
        with (PngImageFile if path.suffix.lower() == ".png" else JpegImageFile)(path) as picture:
            return str(picture.info.get("Description") or picture.info.get("comment", b"").decode())
    with tifffile.TiffFile(path) as file:
        page = file.pages.first
        if file.ome_metadata:
            return ElementTree.fromstring(file.ome_metadata).findtext(".//{*}Description", "")
        recipe = recipe_in(page.tags.valueof(Base.XMLPacket, b""))
        # Up to 0.2.0, it was the description.
        return recipe or str((file.imagej_metadata or {}).get("Info") or page.description)
