"""Find the commits in a range that changed a case, by paired comparisons."""
