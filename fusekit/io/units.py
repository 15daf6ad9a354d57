"""Units of length and time, as OME-XML, OME-Zarr, ImageJ and Leica spell them."""

MICROMETRES_PER_INCH = 25_400
MICROMETRES = {
    # ImageJ escapes the µ.
    **dict.fromkeys(("µm", "μm", "um", "\\u00B5m", "micron", "microns", "micrometer"), 1.0),
    **{
        "pm": 1e-6,
        "Å": 1e-4,
        "nm": 1e-3,
        "mm": 1e3,
        "cm": 1e4,
        "m": 1e6,
        "in": MICROMETRES_PER_INCH,
    },
    **{"picometer": 1e-6, "angstrom": 1e-4, "nanometer": 1e-3, "millimeter": 1e3},
    **{"centimeter": 1e4, "meter": 1e6, "inch": MICROMETRES_PER_INCH},
}
SECONDS = {
    **dict.fromkeys(("ms", "msec", "millisecond"), 1e-3),
    **dict.fromkeys(("s", "sec", "second"), 1.0),
    **{"min": 60, "minute": 60, "h": 3600, "hour": 3600},
}
