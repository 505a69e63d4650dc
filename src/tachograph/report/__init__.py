"""Reports for people, made from data alone."""
