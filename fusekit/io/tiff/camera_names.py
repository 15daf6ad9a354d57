"""The name under which Adobe's programs keep a camera's profiles."""

import re

# A word in the make or the model, and the brand that it stands for. Ricoh makes Pentax.
_BRANDS = {
    brand.split()[0].upper(): brand
    for brand in (
        *("Canon", "Fujifilm", "Hasselblad", "Kodak", "Leica", "Minolta", "Nikon", "Olympus"),
        *("OM Digital Solutions", "Panasonic", "Pentax", "Samsung", "Sony"),
    )
}


def unique_camera_model(make: str, model: str) -> str:
    """Such as "Nikon Z 7 2", of the "NIKON Z 7_2" by "NIKON CORPORATION"."""
    words = (*model.upper().split()[:1], *make.upper().split()[:1])
    brand = next((_BRANDS[word] for word in words if word in _BRANDS), make)
    model = re.sub(f"^{re.escape(brand)}", "", model, flags=re.IGNORECASE).replace("_", " ")
    model = re.sub(r"Mark(?=I)", " Mark ", model)
    return " ".join(f"{brand} {model}".split()) or "Unknown camera"
