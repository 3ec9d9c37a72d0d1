"""Did each judge answer, and what did that take?"""
