"""Find the arcs of a Bayesian network from rows of data."""
