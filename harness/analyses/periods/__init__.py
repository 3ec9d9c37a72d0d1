"""Did quality change in the latest period, or did the judge?"""
