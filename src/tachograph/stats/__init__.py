"""Decisions, levels, steps and scaling laws: pure functions over numbers."""
