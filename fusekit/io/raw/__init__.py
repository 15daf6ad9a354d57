"""Camera RAW: its tags, and its pixels through LibRaw."""
