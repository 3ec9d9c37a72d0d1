"""How well does each judge agree with people, and with whom?"""
