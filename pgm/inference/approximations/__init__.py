"""Answers that say how they fall short of exact: estimates, beliefs, bounds and the best found."""
