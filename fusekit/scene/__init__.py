"""What the solution says of the scene: its depth, its outlines, and where it is never sharp."""
