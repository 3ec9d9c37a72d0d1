"""Alarms over a series of periods. `series.py` compares two sets of periods, `episodes.py` decides when an alarm starts
and stops, and `monitor.py` joins them into the two alarms."""

LARGE_FALL = 0.25
"""A fall in a recall that matters: labels are planned to catch it, and a judge in doubt must have it ruled out."""
