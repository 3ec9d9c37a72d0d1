"""On which kinds of item, or of rater, do things differ?"""
