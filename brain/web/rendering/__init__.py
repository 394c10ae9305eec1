"""A note as a tree of elements for the console.

No HTML is sent, or parsed there: the page builds each element from this tree, so a note's text stays text.
"""
