"""Read stored results, and find the commits at which they changed."""
