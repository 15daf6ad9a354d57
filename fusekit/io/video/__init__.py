"""Videos of a focus sweep, through FFmpeg."""
