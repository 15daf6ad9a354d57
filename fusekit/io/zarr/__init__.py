"""OME-Zarr, as the OME-NGFF specification lays it out."""
