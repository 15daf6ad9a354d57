"""fusekit in napari. `napari.yaml` declares the panel."""
