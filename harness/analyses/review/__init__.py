"""Which items can a judge decide alone, and which are worth a second look?"""
