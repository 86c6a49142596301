"""Causes from data: the size of an effect, and tests of the graph."""
