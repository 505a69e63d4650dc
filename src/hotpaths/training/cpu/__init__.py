"""Convolutions and weight updates for the CPU, compiled with numba."""
