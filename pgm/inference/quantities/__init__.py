"""Expectations, variances, entropies and information, and arithmetic on them and probabilities."""
