name: fusekit-napari
display_name: fusekit
contributions:
  commands:
    - id: fusekit-napari.panel
      title: Fuse a Z stack
      python_name: fusekit_napari.panel:Panel
  widgets:
    - command: fusekit-napari.panel
      display_name: Fuse a Z stack
