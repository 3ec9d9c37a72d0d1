"""Which items are worth a second look?"""
