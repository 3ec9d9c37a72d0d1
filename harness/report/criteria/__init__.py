"""The report of a run with several criteria: what is said across them, and then each one's own audit."""
