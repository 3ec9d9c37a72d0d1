"""Can a judge be trusted, and which one should be shipped?"""
