"""The formats of microscope makers, each read a plane at a time through its own library."""
