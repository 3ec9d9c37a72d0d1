"""`harness label`: draw unrated items at random, and write a blind sheet for people to rate."""
