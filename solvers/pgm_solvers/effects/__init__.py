"""Causal effects in numbers: formulas evaluated on data, bounds, and tests of a graph."""
