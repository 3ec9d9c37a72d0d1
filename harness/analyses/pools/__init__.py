"""Do the pools differ by more than their raters do?"""
