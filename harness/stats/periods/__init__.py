"""Alarms over a series of periods. `series.py` compares two sets of periods, `episodes.py` decides when an alarm starts
and stops, and `monitor.py` joins them into the two alarms."""
