"""Compare two builds on a list of cases, here and now."""
