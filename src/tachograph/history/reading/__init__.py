"""Read a results folder as series over commits, and find what changed in them."""
