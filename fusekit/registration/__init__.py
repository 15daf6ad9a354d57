"""Finding and applying the motion between frames."""
