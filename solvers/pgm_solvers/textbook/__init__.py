"""The algorithms as the books print them. Read `factor.py`, `elimination.py` and `messages.py`.

`explain` runs them, and the tests hold the fast engine equal to them.
"""
