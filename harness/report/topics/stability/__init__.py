"""What changes a verdict when the item stays the same?"""
