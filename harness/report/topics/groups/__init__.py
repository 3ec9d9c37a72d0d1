"""How do the groups of `by` compare? Their corrected differences, beside those by the judge alone."""
