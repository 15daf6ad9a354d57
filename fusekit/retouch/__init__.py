"""The user's say over a finished fusion: strokes, pins, label maps and the edits file."""
