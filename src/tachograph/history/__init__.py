"""Measure commits into an asv results folder, and publish it."""
