"""A folder for each question that a user asks, as in `report/topics/`. `results.ANALYSES` lists the analyses."""
