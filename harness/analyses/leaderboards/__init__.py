"""Which model is best, and does that depend on who was asked?"""
