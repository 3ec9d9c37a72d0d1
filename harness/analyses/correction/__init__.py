"""What is the true score? People's figure for all items, from a judge's verdicts and a random few labels."""
