"""Configuration, environments and results as asv has them, and the patches of the plugin."""
