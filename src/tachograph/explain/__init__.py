"""Explain a difference between two builds, in processes that are not timed.

profiles     where each side spends its time or holds its memory
places       the file and function of a frame, and whether the change touched it
gains        from two profiles to the lines that gained, and a flame graph's boxes
values       whether the two sides return the same
"""
